enabled: true
uri: ${oc.env:MLFLOW_TRACKING_URI,sqlite:///outputs/mlflow.db}
experiment: autoens
timeout: 30  # seconds to wait for the store once the model is saved
