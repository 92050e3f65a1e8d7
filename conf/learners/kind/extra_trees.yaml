kind: extra_trees
share: 1
n_estimators: 100
search:
  max_features: {low: 0.1, high: 1.0}
  min_samples_leaf: {low: 1, high: 32, log: true}
start:
  - {max_features: 0.33, min_samples_leaf: 3}
