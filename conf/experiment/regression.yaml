# @package _global_
# Regression with the default settings.
defaults:
  - override /data: diabetes
