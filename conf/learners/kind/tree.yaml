# One CART tree: weak alone, and the usual member of bagging and AdaBoost.
kind: tree
share: 1
search:
  min_samples_leaf: {low: 1, high: 64, log: true}
start:
  - {min_samples_leaf: 1}
