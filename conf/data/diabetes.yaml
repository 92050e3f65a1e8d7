# 442 patients and the progress of their disease a year later.
defaults: [file, _self_]
path: sklearn:diabetes
target: target
