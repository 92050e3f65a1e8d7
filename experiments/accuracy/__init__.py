"""Accuracy for the time: learn the portfolio, ablate it, and compare the result with the peers."""
