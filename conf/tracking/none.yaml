# Nothing is logged, and MLflow is not started.
defaults: [mlflow, _self_]
enabled: false
