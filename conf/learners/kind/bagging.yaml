# Copies of one learner, each fitted on its own sample of the rows and the columns.
kind: bagging
share: 1
of: tree
n_estimators: 50
sampling: bootstrap  # bootstrap, subsample (with max_samples), or disjoint equal parts
search:
  max_features: {low: 0.3, high: 1.0}  # each member's share of the columns
start:
  - {max_features: 1.0}
