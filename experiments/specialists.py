"""Three models that each know a third of the classes, stacked, beside one such model that knows them all.

The specialists share out three quarters of the training rows by class, and the stack is fitted on the rest.
The generalist is trained on every training row.
"""

import numpy as np
from sklearn.base import clone

from autoens.booster import BoosterClassifier, RandomForestClassifier
from autoens.ensemble import StackingClassifier
from autoens.learners import LEARNERS
from experiments.booster.report import show_row
from experiments.booster.tables import Table, argument_parser, tables

MODELS = {
    "booster": BoosterClassifier(reg_lambda=1, n_jobs=1),
    "forest": RandomForestClassifier(random_state=0),
    "linear": LEARNERS["linear"].classifier(),
}


def compare(table: Table, style: str) -> dict:
    X, y = table.X, table.y
    combining = np.random.default_rng(0).random(len(y)) < 0.25
    specialists = []
    for number, known in enumerate(np.array_split(np.arange(table.n_classes), 3)):
        rows = np.isin(y, known) & ~combining
        specialists.append((f"third_{number}", clone(MODELS[style]).fit(X[rows], y[rows])))
    stack = StackingClassifier(specialists, cv="prefit", random_state=0).fit(X[combining], y[combining])
    stacked, single = (
        100 * model.score(table.X_test, table.y_test) for model in (stack, clone(MODELS[style]).fit(X, y))
    )
    return {"table": table.name, "style": style, "stack": stacked, "single": single, "gap": single - stacked}


if __name__ == "__main__":
    parser = argument_parser(__doc__, MODELS)
    parser.set_defaults(tables=["letter"])
    arguments = parser.parse_args()
    for table in tables(arguments):
        for style in arguments.styles:
            show_row(compare(table, style))
