# @package _global_
# Binary classification with the default settings.
defaults:
  - override /data: breast_cancer
