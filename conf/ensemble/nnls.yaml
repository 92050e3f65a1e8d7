# The weighted mean with the least squared error (for classes, Brier score) whose weights are not negative.
kind: nnls
