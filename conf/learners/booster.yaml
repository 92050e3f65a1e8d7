# Variants of the booster alone: the fastest model to train and to serve.
defaults:
  - kind/booster@booster
