# @package _global_
# Ten minutes, and more patience. Large tables gain the most.
budget: {seconds: 600}
search: {patience: 200, keep: 4}
