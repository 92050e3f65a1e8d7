# Gaussian numbers and counted levels, taken as independent. Amounts are cut into classes.
kind: naive_bayes
share: 1
search:
  var_smoothing: {low: 0.001, high: 1.0, log: true}  # of a column's variance, added to each class's
  alpha: {low: 0.1, high: 10.0, log: true}  # rows added to each level
  temperature: {low: 1.0, high: 20.0, log: true}  # divides the evidence
start:
  - {var_smoothing: 0.1, alpha: 1.0, temperature: 5.0}
