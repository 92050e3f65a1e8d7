# Copies of one learner, each fitted on its own sample of the rows and the columns.
kind: bagging
share: 1
of: tree
n_estimators: 50
sampling: null  # bootstrap; or subsample (with max_samples), or disjoint equal parts
vote: mean      # or majority, median, or weighted by out-of-bag scores
search:
  max_features: {low: 0.3, high: 1.0}  # each member's share of the columns
start:
  - {max_features: 1.0}
