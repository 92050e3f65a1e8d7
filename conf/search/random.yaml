# Trials are drawn at random.
defaults: [tpe, _self_]
sampler: random
