# 569 cell samples, benign or malignant.
defaults: [file, _self_]
path: sklearn:breast_cancer
target: target
