# Nearest neighbours. A saved model with this member holds (scaled) training rows.
kind: knn
share: 1
max_rows: 12000  # a sample of this size stands in for a larger table
search:
  n_neighbors: {low: 2, high: 100, log: true}
  power: {low: 0.0, high: 6.0}  # a neighbour counts as 1 / distance ** power
start:
  - {n_neighbors: 15, power: 2.0}
