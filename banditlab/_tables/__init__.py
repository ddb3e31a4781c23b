"""A user's table as arrays: files -> header -> origins -> sources -> features and arms -> tasks.

A new kind of task opens its source with `load`, picks `Column`s, and hands the rest to `encode`.
"""

from banditlab._tables.sources import check_source, load
from banditlab._tables.tasks import Encoded, read_bandit, read_regression

__all__ = ["Encoded", "check_source", "load", "read_bandit", "read_regression"]
