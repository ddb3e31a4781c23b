"""A table as a log: roles -> order -> audit -> encoding. `read` takes those steps."""
