# @package _global_
# A first answer, and a model that is small and quick to serve.
budget: {seconds: 10}
search: {patience: 15, hold_rows: false}
collapse: true
