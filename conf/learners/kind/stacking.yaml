# Learners whose out-of-fold predictions are the columns of further learners.
kind: stacking
share: 1
of: [booster, linear, forest]
layers: []          # above the members, such as [[linear, booster], [mean]]; none is a linear meta-learner
passthrough: auto   # whether the layers also see the table's own columns; auto: only above specialists
search: {}
start: [{}]
