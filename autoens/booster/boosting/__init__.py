"""Gradient boosting: `training` drives `rounds`, which calls on the other modules for each tree."""
