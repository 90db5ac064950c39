"""Arrays, frames and files in; float64 columns, factor levels and batches of samples out."""

from likeliest.data.batches import Batch, as_batch
from likeliest.data.files import read
from likeliest.data.output import write_atomically
from likeliest.data.sources import as_table
from likeliest.data.table import Table

__all__ = ["Batch", "Table", "as_batch", "as_table", "read", "write_atomically"]
