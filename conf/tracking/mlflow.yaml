# Each run, its trials and its model are logged to MLflow.
enabled: true  # whether the run is logged
# A store's URI, or the path of a SQLite file.
uri: ${oc.env:MLFLOW_TRACKING_URI,sqlite:///outputs/mlflow.db}
experiment: autoens  # the MLflow experiment that holds the runs
timeout: 30  # seconds to wait for the store once the model is saved
