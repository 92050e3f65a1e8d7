"""Benchmarks of the tree engine beside its peers. docs/benchmarks.md has the commands and the figures."""
