"""Where fits run."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import ByteSize, Field, NonNegativeInt, PositiveInt


@dataclass(frozen=True)
class ExecutorSettings:
    kind: Literal["threads", "dask"]
    address: Annotated[str, Field(min_length=1)] | None = None
    worker_memory: Annotated[ByteSize, Field(gt=0)] | None = None
    partitions: Literal["auto"] | NonNegativeInt = "auto"
    sample_rows: PositiveInt | None = None

    def __post_init__(self) -> None:
        if self.address is not None:  # an address is enough to ask for Dask
            object.__setattr__(self, "kind", "dask")
        if self.worker_memory is not None and (self.kind != "dask" or self.address):
            raise ValueError("takes worker_memory only for a local cluster: executor=dask with no address")
