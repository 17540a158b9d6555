"""A run on disk or in an object store: its Zarr layout, commits and resume."""
