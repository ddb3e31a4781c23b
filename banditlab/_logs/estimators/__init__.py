"""One estimator of a policy's value in each file. A name that is exported here is a column of
`evaluate`, of its printed table, and, if it has a standard error, of the coverage study."""

from banditlab._logs.estimators._direct import dm
from banditlab._logs.estimators._doubly_robust import dr, robust_terms
from banditlab._logs.estimators._ips import ips
from banditlab._logs.estimators._snips import snips

__all__ = ["EXPORTED", "robust_terms"]

EXPORTED = [ips, snips, dm, dr]  # in the order of their columns
