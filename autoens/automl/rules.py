"""Choose the decision rule: the user's threshold, the user's costs, or what is best for the metric."""

import math
from typing import Any

import numpy as np

from autoens.config.decision import DecisionSettings
from autoens.data import Target
from autoens.data.levels import LevelIndex, spell
from autoens.data.truth import Truth
from autoens.data.wording import listing
from autoens.errors import ConfigError, did_you_mean
from autoens.metrics import Metric
from autoens.metrics.confusion import tally
from autoens.model.rule import Rule

# Every number of three digits from 0.00001 to 0.999, so that the printed threshold is the exact one.
_THRESHOLDS = np.concatenate([np.arange(100, 1000) / 10**places for places in range(7, 2, -1)])
_RARITY_POWERS = np.linspace(0, 1.25, 11)  # 0 chooses the likeliest class, and 1 treats all as equally common
_SMOOTHING_ROWS = 200  # of the rarer class, at which labels and probabilities have an equal say
_NOISE = 0.1  # over the root of the rows: the gain that a rule needs to replace the likeliest class


def given_rule(decision: DecisionSettings, target: Target) -> Rule | None:
    """The rule that the settings spell out, if any. It refuses settings that do not suit the target."""
    if decision.coverage is not None and target.classes:
        raise ConfigError(f"decision.coverage is for amounts, but {target.name!r} has classes.")
    if decision.threshold is not None:
        if target.positive is None:
            raise ConfigError(f"decision.threshold needs a binary task, but this one is {target.task}.")
        return Rule(decision.threshold, target.positive)
    return Rule.of_costs(_cost_matrix(decision.costs, target), target.positive) if decision.costs else None


def class_code(key: str, label: object, target: Target) -> int:
    """Of the class that the setting `key` names."""
    if not target.classes:
        raise ConfigError(f"{key} is for classes, but {target.name!r} holds amounts.")
    (code,) = LevelIndex([spell(each) for each in target.classes]).codes([label])
    if np.isnan(code):
        raise ConfigError(
            f"{key} names {label!r}, but the classes are {listing(target.classes, 5)}."
            + did_you_mean(label, target.classes)
        )
    return int(code)


def plain_rule(target: Target) -> Rule:
    return Rule() if target.positive is None else Rule(0.5, target.positive)


def tune_rule(proba: np.ndarray, truth: Truth, metric: Metric, positive: int | None) -> Rule:
    """The best rule for these rows, if it is clearly better than the likeliest class."""
    assert metric.of_confusion
    if positive is None:
        totals = np.bincount(truth.y, truth.weight, proba.shape[1])
        rarity = totals.max() / np.where(totals > 0, totals, totals[totals > 0].min())
        confusions, plain = _confusions_by_rarity(proba, truth, rarity), 0
    else:
        confusions = _confusions_by_threshold(proba, truth, positive)
        plain = int(np.searchsorted(_THRESHOLDS, 0.5))
    errors = np.nan_to_num(metric.error(1.0) * metric.of_confusion(confusions), nan=np.inf)
    tied = np.flatnonzero(errors == errors.min())
    best = tied[len(tied) // 2] if errors.min() < errors[plain] - _NOISE / len(truth) ** 0.5 else plain
    if positive is not None:
        return Rule(float(_THRESHOLDS[best]), positive)
    return Rule(gains=np.diag(rarity ** _RARITY_POWERS[best])) if best else Rule()


def judge_rule(rule: Rule, proba: np.ndarray, truth: Truth) -> dict[str, float]:
    """Precision and recall, of the positive class or else as means over classes, and any mean cost."""
    table = tally(truth.y, rule(proba), truth.weight, proba.shape[1])
    with np.errstate(invalid="ignore"):  # a class that is never decided on has a precision of zero
        precision, recall = (np.nan_to_num(table.diagonal() / table.sum(axis=axis)) for axis in (0, 1))
    judged = table.sum(axis=1) > 0 if rule.threshold is None else rule.positive
    found = {"precision": float(precision[judged].mean()), "recall": float(recall[judged].mean())}
    return found | ({} if rule.costs is None else {"cost": float((table * rule.costs).sum() / table.sum())})


def describe_rule(rule: Rule, target: Target, proba: np.ndarray, truth: Truth) -> str:
    """What the rule is, and how it does on these rows."""
    found = judge_rule(rule, proba, truth)
    precision, recall = found["precision"], found["recall"]
    cost = f", mean cost {found['cost']:.4g}" if "cost" in found else ""
    if rule.threshold is not None:
        return (
            f"{target.classes[rule.positive]!r} from a threshold of {rule.threshold:.6g}, "
            f"with precision {precision:.3f}, recall {recall:.3f}{cost}"
        )
    choice = "the likeliest class" if rule.gains is None else "the likeliest class, with rare ones favoured"
    return (
        f"{choice if rule.costs is None else 'the class of least expected cost'}, with mean precision "
        f"{precision:.3f}, mean recall {recall:.3f}{cost}"
    )


def _confusions_by_threshold(proba: np.ndarray, truth: Truth, positive: int) -> np.ndarray:
    """[threshold, true, decided]. Each label is mixed with its probability, or a few rows would decide."""
    chance = proba[:, positive].astype(np.float64)
    soft = _SMOOTHING_ROWS / (_SMOOTHING_ROWS + np.bincount(truth.y, minlength=2).min())
    is_positive = soft * chance + (1 - soft) * (truth.y == positive)
    reached = np.searchsorted(_THRESHOLDS, chance, side="right")
    tables = np.empty((len(_THRESHOLDS), 2, 2))
    for true, mass in ((positive, is_positive), (1 - positive, 1 - is_positive)):
        below = np.bincount(reached, mass * truth.weight_or_ones, len(_THRESHOLDS) + 1).cumsum()
        tables[:, true, 1 - positive], tables[:, true, positive] = below[:-1], below[-1] - below[:-1]
    return tables


def _confusions_by_rarity(proba: np.ndarray, truth: Truth, rarity: np.ndarray) -> np.ndarray:
    """[power, true, decided], where each probability is multiplied by a power of its class's rarity."""
    decisions = ((proba * rarity**power).argmax(axis=1) for power in _RARITY_POWERS)
    return np.array([tally(truth.y, decided, truth.weight, len(rarity)) for decided in decisions])


def _cost_matrix(given: dict[Any, Any], target: Target) -> np.ndarray:
    costs = 1 - np.eye(len(target.classes))
    for label, row in given.items():
        true = class_code("decision.costs", label, target)
        if isinstance(row, dict):
            for decided, cost in row.items():
                costs[true, class_code("decision.costs", decided, target)] = _cost(f"{label}.{decided}", cost)
        else:
            costs[true, np.arange(len(costs)) != true] = _cost(label, row)
    regrets = costs - costs.diagonal()[:, None]
    if (regrets < 0).any() or not regrets.any():
        raise ConfigError(
            "decision.costs must make mistakes cost more than right decisions. A gain is a negative cost."
        )
    return costs


def _cost(key: object, cost: Any) -> float:
    if isinstance(cost, bool) or not isinstance(cost, int | float) or not math.isfinite(cost):
        raise ConfigError(f"decision.costs.{key} must be a number, got {cost!r}.")
    return cost
