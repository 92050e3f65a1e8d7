"""Whether the estimate can be believed where there is nothing to learn.

    python experiments/honesty.py [--seeds 40] [--rows 300] [--trials 12] [KEY=VALUE ...]

Labels are coin flips, so the true AUC is 0.5, and the true gain over the baseline is 0. In the second table
each row appears three times.
"""

import argparse

import numpy as np

from autoens import AutoEnsembleClassifier


def coin_flips(rows: int, copies: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    random = np.random.default_rng(seed)
    X, y = random.normal(size=(rows // copies, 8)), random.integers(0, 2, rows // copies)
    order = random.permutation(np.tile(np.arange(len(y)), copies))
    return X[order], y[order]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=40)
    parser.add_argument("--rows", type=int, default=300)
    parser.add_argument("--trials", type=int, default=12)
    parser.add_argument("--copies", type=int, nargs="+", default=[1, 3])
    parser.add_argument("overrides", nargs="*")
    arguments = parser.parse_args()

    print("| copies | best candidate | estimate | its standard error | covers 0.5 | gain covers 0 |")
    print("|---" * 6 + "|")
    for copies in arguments.copies:
        runs = []
        for seed in range(arguments.seeds):
            model = AutoEnsembleClassifier(
                None, trials=arguments.trials, random_state=seed, overrides=arguments.overrides
            ).fit(*coin_flips(arguments.rows, copies, seed))
            estimate, gain = model.scores_.estimate, model.scores_.gain
            covered = estimate.low <= 0.5 <= estimate.high, gain is not None and gain.low <= 0 <= gain.high
            runs.append((model.leaderboard_.score.max(), estimate.value, *covered))
        best, estimates, covers, gain_covers = np.transpose(runs)
        print(
            f"| {copies} | {best.mean():.3f} | {estimates.mean():.3f} "
            f"| {estimates.std(ddof=1) / len(runs) ** 0.5:.3f} "
            f"| {covers.sum():.0f} of {len(runs)} | {gain_covers.sum():.0f} of {len(runs)} |"
        )


if __name__ == "__main__":
    main()
