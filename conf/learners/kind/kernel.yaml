# A Gaussian process that learns its own distance. A saved model with this member holds (scaled) training rows.
kind: kernel
share: 3
expert_rows: 2000  # a larger table is split into overlapping regions of this size
max_rows: 50000  # a sample of this size stands in for a larger table
search:
  kernel: [matern, laplace, rbf]
  relevance: {low: 0.1, high: 1.2, log: true}  # how far the columns' scales may differ
  mixing: {low: 0.0, high: 1.5}  # how far the distance may turn away from the columns' axes
  ridge: {low: 0.3, high: 3.0, log: true}  # times the noise that the fit finds
start:
  - {kernel: matern, relevance: 0.4, mixing: 0.5, ridge: 1.0}
  - {kernel: laplace, relevance: 0.6, mixing: 1.0}
  - {kernel: laplace, relevance: 0.8, mixing: 0.0}
