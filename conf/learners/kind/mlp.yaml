# A neural net on embeddings of the columns. docs/net.md explains the parameters.
kind: mlp
share: 6
search:
  layers: [[128, 128], [256], [256, 256], [64, 64, 64], [256, 128, 128]]
  duration: {low: 0.4, high: 4.0, log: true}  # times the usual number of epochs for the table's size
  step_size: {low: 0.03, high: 0.15, log: true}
  dropout: {low: 0.0, high: 0.3}
  weight_decay: {low: 0.015, high: 0.3, log: true}
  number_decay: {low: 0.05, high: 2.0, log: true}
  category_decay: {low: 0.2, high: 3.0, log: true}
  smoothing: {low: 0.02, high: 0.5, log: true}
  embedding_size: [4, 8]
start:
  - {layers: [128, 128], duration: 1.0, step_size: 0.07, dropout: 0.05, weight_decay: 0.06, number_decay: 0.4,
     category_decay: 1.1, smoothing: 0.05, embedding_size: 4}
  # Wide and long, for many rows with little noise.
  - {layers: [256, 256], duration: 2.5, dropout: 0.1, weight_decay: 0.05, number_decay: 0.6}
  # Shallow and tightly held, for few or noisy rows.
  - {layers: [256], duration: 0.8, weight_decay: 0.15, number_decay: 0.8, smoothing: 0.15}
