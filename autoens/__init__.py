"""Declarative AutoML ensembles for tables."""
