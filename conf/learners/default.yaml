# Unlike learners, which err in unlike ways. portfolio.yaml says which of their settings are tried first.
defaults:
  - kind/booster@booster
  - kind/mlp@mlp
  - kind/kernel@kernel
  - kind/spline@spline
  - kind/knn@knn
