# Logistic or ridge regression, which chooses its own penalties.
kind: linear
share: 1
search:
  l2: {low: 0.1, high: 10.0, log: true}  # times the chosen penalties; with penalty=fixed, the penalty itself
  penalty: [per_column, shared]
start:
  - {l2: 1.0, penalty: per_column}
