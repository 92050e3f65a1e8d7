# Logistic or ridge regression.
kind: linear
share: 1
search:
  l2: {low: 0.01, high: 1000.0, log: true}
start:
  - {l2: 1.0}
