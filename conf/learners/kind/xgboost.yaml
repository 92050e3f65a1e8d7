# Needs: pip install 'autoens[xgboost]'
kind: xgboost
share: 2
n_estimators: 5000
early_stopping_rounds: 50
search:
  learning_rate: {low: 0.02, high: 0.15, log: true}
  max_depth: {low: 3, high: 10}
  min_child_weight: {low: 0.1, high: 30.0, log: true}
  reg_lambda: {low: 0.1, high: 30.0, log: true}
  subsample: {low: 0.6, high: 1.0}
  colsample_bytree: {low: 0.3, high: 1.0}
start:
  - {learning_rate: 0.08, max_depth: 5, min_child_weight: 1.0, reg_lambda: 1.0, subsample: 0.8,
     colsample_bytree: 0.6}
