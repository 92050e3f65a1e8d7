# Unlike learners, which err in unlike ways. The first gives the run its first model.
defaults:
  - kind/booster@booster
  - kind/linear@linear
  - kind/forest@forest
  - kind/knn@knn
  - kind/lightgbm@lightgbm
