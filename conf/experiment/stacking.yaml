# @package _global_
# Two learners fitted on the finalists' out-of-fold predictions and the columns, and then averaged.
defaults:
  - override /data: breast_cancer
learners: [linear, knn, forest]
ensemble:
  kind: stack
  layers: [[linear, booster], [mean]]
  passthrough: true
