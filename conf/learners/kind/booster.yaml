kind: booster
share: 16  # of the budget, relative to the other learners

# Any other key fixes that parameter for every candidate.
n_estimators: 5000
early_stopping_rounds: 50

# What Optuna tunes: {low, high, log} or a list of choices. Whole bounds give whole numbers.
search:
  learning_rate: {low: 0.015, high: 0.1, log: true}
  num_leaves: {low: 4, high: 128, log: true}
  min_child_samples: {low: 2, high: 64, log: true}
  reg_lambda: {low: 0.01, high: 30.0, log: true}
  subsample: {low: 0.6, high: 1.0}
  colsample_bytree: {low: 0.3, high: 1.0}
  extra_trees: [false, true]
  multi_strategy: [multi_output_tree, one_output_per_tree]  # matters only with many classes
  features:  # made inside each fold
    - [dates, words]
    - [dates, words, target]
    - [dates, words, crosses]
    - [dates, words, pairs, ratios, linear]

# Tried first, in order, where the portfolio does not apply.
# The first gives the value of whatever a later candidate leaves unset.
# Under a clock, a learning rate is raised where it would not converge in time.
start:
  - {learning_rate: 0.1, num_leaves: 31, min_child_samples: 20, reg_lambda: 0.01, subsample: 1.0,
     colsample_bytree: 0.8, extra_trees: false, multi_strategy: multi_output_tree}
  - {learning_rate: 0.04, num_leaves: 48, min_child_samples: 3, extra_trees: true}
  - {learning_rate: 0.04, num_leaves: 8, min_child_samples: 5, reg_lambda: 0.1, colsample_bytree: 0.5,
     multi_strategy: one_output_per_tree}
  - {learning_rate: 0.02, num_leaves: 48, min_child_samples: 8, subsample: 0.8, colsample_bytree: 0.5}
