# Fits that the jobs of a sweep share.
enabled: auto       # whether fits are kept and reused: true, false, or auto for in a sweep
dir: outputs/cache  # where they are kept; it can be deleted at any time
size: 2GB           # of that folder, past which the fits that were used longest ago are deleted
