# Needs: pip install 'autoens[catboost]'
kind: catboost
share: 4
n_estimators: 5000
early_stopping_rounds: 50
search:
  learning_rate: {low: 0.02, high: 0.2, log: true}
  depth: {low: 4, high: 8}
  l2_leaf_reg: {low: 1.0, high: 10.0, log: true}
  colsample_bylevel: {low: 0.3, high: 1.0}
  max_ctr_complexity: {low: 1, high: 4}  # categories that one feature may combine
start:
  - {learning_rate: 0.1, depth: 6, l2_leaf_reg: 3.0, colsample_bylevel: 0.8, max_ctr_complexity: 2}
