# Members in turn, each weighted towards the rows that those before it got wrong (SAMME, and R2 for amounts).
kind: adaboost
share: 1
of: null  # stumps for classes, and trees of depth 3 for amounts
search:
  n_estimators: {low: 25, high: 400, log: true}
  learning_rate: {low: 0.05, high: 1.5, log: true}
start:
  - {n_estimators: 100, learning_rate: 1.0}
