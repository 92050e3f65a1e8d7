# @package _global_
# Ensembles inside ensembles, with numbers tuned at three depths.
defaults:
  - override /data: diabetes
learners:
  stack:
    kind: stacking
    cv: 3
    of:
      bagged:
        kind: bagging
        n_estimators: 10
        search: {max_samples: {low: 0.3, high: 1.0}}
        of: {kind: tree, search: {max_depth: {low: 2, high: 8}}}
      near:
        kind: voting
        of: {knn: {each: {n_neighbors: [5, 20]}}}  # a member for each value
    layers:
      - [{kind: linear, search: {l2: {low: 0.1, high: 10.0, log: true}}}]
