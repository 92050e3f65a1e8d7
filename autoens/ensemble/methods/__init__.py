"""Bagging, AdaBoost, voting and stacking, as scikit-learn estimators."""
