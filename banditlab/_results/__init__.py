"""Finished runs: as tables, plots, a report, and a folder that outlives the process."""
