# @package _global_
# Most of the default's accuracy, in a quarter of its time.
budget: {seconds: 15}
search: {patience: 30}
