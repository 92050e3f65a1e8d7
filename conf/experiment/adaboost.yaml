# @package _global_
# Boosting cuts bias: AdaBoost over stumps, and over trees whose depth Optuna tunes.
defaults:
  - override /data: breast_cancer
learners:
  stumps: adaboost
  trees:
    kind: adaboost
    of: {kind: tree, search: {max_depth: {low: 2, high: 5}}}
