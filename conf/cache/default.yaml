enabled: auto       # true, false, or auto: in a sweep
dir: outputs/cache  # may hold training rows, as a model may; delete it at any time
size: 2GB           # beyond which the fits that were used longest ago are deleted
