# @package _global_
# One algorithm with a fixed list of settings: three nets, and the median of their predictions.
defaults:
  - override /data: diabetes
learners:
  nets: {kind: mlp, each: {layers: [[32], [32, 32], [64, 32, 16]]}}
ensemble: {kind: vote, voting: median}
