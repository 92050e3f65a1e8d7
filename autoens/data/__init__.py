"""From a file or a frame to numbers, with every decision stored and every loss reported.

At fit::

    raw = read_raw("train.csv")                       # raw.frame: the cells as read; raw.notes
    schema = Schema.infer(raw.frame, aside=["churn"], ids=["customer"], drop=["comment"])
    labels = raw.frame[schema["churn"].name]
    target = Target.infer(labels, task="auto", positive=None, column=schema["churn"])
    X, notes = schema.encode(raw.frame)               # a Matrix, with a column for each of schema.features
    y = target.encode(labels)                         # float64: class indices or amounts, NaN if blank

At predict::

    schema = Schema.from_json(json.loads(stored))     # to_json gives plain dicts and lists
    raw = read_raw("new.csv", schema=schema)
    X, notes = schema.encode(raw.frame)
    ids = select(raw.frame, ["customer"])             # as they went in
    write_table(ids.assign(prediction=target.decode(indices)), "scored.csv")

`Schema` and `Target` take pandas and Polars objects and NumPy arrays as well. `notes`, wherever they
appear, are plain sentences for the user. A raw frame's index holds the file's line numbers.
"""

from autoens.data.column import Column, Role
from autoens.data.frames import select
from autoens.data.layout import RawTable
from autoens.data.reading import read_chunks, read_raw, read_table
from autoens.data.schema import Encoded, Schema
from autoens.data.target import Target, Task
from autoens.data.writing import TableWriter, write_table

__all__ = [
    "Column",
    "Encoded",
    "RawTable",
    "Role",
    "Schema",
    "TableWriter",
    "Target",
    "Task",
    "read_chunks",
    "read_raw",
    "read_table",
    "select",
    "write_table",
]
