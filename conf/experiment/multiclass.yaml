# @package _global_
# Ten classes, with the default settings.
defaults:
  - override /data: digits
