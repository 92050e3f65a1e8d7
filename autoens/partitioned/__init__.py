"""Parquet tables that no one machine holds. `run.py` has the stages in order.

    pieces -> a sample -> schema, held-out rows, search      on the client
           -> encoded rows -> partitions -> members          on the workers

Only `choosing`, `pieces` and `sizing` can be imported without Dask.
"""
