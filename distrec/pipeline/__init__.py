"""Runs a library over many scenes with Dask: tasks, graph, driver and clusters."""
