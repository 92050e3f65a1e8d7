# An additive model: a curve for each number and an effect for each level, as smooth as the data ask.
kind: spline
share: 1
search:
  l2: {low: 0.1, high: 10.0, log: true}  # times the chosen penalties; with penalty=fixed, the penalty itself
  penalty: [per_column, shared]
start:
  - {l2: 1.0, penalty: per_column}
