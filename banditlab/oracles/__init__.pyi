from ._bayesian_ridge import BayesianRidge as BayesianRidge
from ._forward import Forward as Forward
from ._logistic import Logistic as Logistic
from ._oracle import Model as Model
from ._regressor import SeqSEWRegressor as SeqSEWRegressor
from ._ridge import Ridge as Ridge
from ._seqsew import SeqSEW as SeqSEW
