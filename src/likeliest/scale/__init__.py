"""Many samples at once, one sample too long for memory, and both on a Dask cluster."""
