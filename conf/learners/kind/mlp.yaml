# A neural net on embeddings of the columns. docs/net.md explains the parameters.
kind: mlp
share: 6
search:
  step_size: {low: 0.02, high: 0.3, log: true}
  dropout: {low: 0.0, high: 0.4}
  weight_decay: {low: 0.003, high: 0.3, log: true}
start:
  - {step_size: 0.08, dropout: 0.15, weight_decay: 0.06}
