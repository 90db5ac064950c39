"""Arrays, frames and files in; float64 columns, factor levels and batches of samples out."""

from .batches import Batch, as_batch
from .files import read
from .output import write_atomically
from .sources import as_table
from .table import Table

__all__ = ["Batch", "Table", "as_batch", "as_table", "read", "write_atomically"]
