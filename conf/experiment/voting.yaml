# @package _global_
# Unlike learners, each tuned on its own. The best trial of each has one vote.
defaults:
  - override /data: breast_cancer
learners: [linear, knn, forest]
ensemble: {kind: vote, voting: soft, weights: learned}
