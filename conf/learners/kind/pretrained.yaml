# A model that is already trained, on other rows. Those that know only some classes are stacked into one.
kind: pretrained
share: 1
model: null  # its folder, or an MLflow URI that begins with runs:/ or models:/
search: {}
start: [{}]
