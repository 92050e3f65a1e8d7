# @package _global_
# Bagging cuts variance: a fully grown tree, and three ways to average many of them.
defaults:
  - override /data: diabetes
learners:
  tree: {search: {}}
  bagged:
    kind: bagging
    of: tree
    n_estimators: 20
    each: {sampling: [bootstrap, subsample, disjoint]}
