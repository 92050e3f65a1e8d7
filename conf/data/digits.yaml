# 1,797 handwritten digits of 8 x 8 pixels.
defaults: [file, _self_]
path: sklearn:digits
target: target
