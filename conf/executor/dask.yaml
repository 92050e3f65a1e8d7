# Folds run on a Dask cluster: your own, or n_jobs worker processes on this machine. Needs autoens[dask].
kind: dask
address: null        # of your cluster's scheduler, such as tcp://10.0.0.5:8786; null starts a local cluster
worker_memory: null  # for each worker of a local cluster, such as 2GB; null is an equal share of the machine
partitions: auto     # into which a Parquet table is shuffled; auto does so if it does not fit in memory, 0 never
sample_rows: null    # that choose a partitioned run's schema, settings and blend; null suits the table
