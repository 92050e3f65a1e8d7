kind: lightgbm
share: 1
n_estimators: 5000
early_stopping_rounds: 50
search:
  learning_rate: {low: 0.02, high: 0.15, log: true}
  num_leaves: {low: 4, high: 128, log: true}
  min_child_samples: {low: 2, high: 64, log: true}
  reg_lambda: {low: 0.01, high: 30.0, log: true}
  colsample_bytree: {low: 0.3, high: 1.0}
start:
  - {learning_rate: 0.1, num_leaves: 16, min_child_samples: 10, reg_lambda: 1.0, colsample_bytree: 0.6}
