# @package _global_
# Blending on a holdout: members are fitted once, and the held rows choose non-negative weights.
defaults:
  - override /data: diabetes
validation: {holdout: 0.3}
learners: [linear, knn, booster]
ensemble: {kind: nnls}  # or kind: blend, for greedy selection
