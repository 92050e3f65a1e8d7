# Unlike learners, each fitted on all rows, and a vote among them.
kind: voting
share: 1
of: [booster, linear, forest]
voting: soft   # soft or majority for classes; mean or median for amounts
weights: null  # equal; or a list with a number for each member; or learned, from validation scores
search: {}
start: [{}]
