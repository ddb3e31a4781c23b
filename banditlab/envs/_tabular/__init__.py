"""A user's table as arrays: files -> header -> sources -> features and targets -> tasks."""

from banditlab.envs._tabular.tasks import Encoded, read_bandit, read_regression

__all__ = ["Encoded", "read_bandit", "read_regression"]
