from . import bounds as bounds
from ._compiler.classes import compiled as compiled
from ._compiler.interpreter import python as python
from ._core.component import sweep as sweep
from ._core.component import sweepable as sweepable
from ._core.problem import Problem as Problem
from ._core.seeding import make_rng as make_rng
from ._logs.evaluate import evaluate as evaluate
from ._logs.log import Log as Log
from ._plugins.checks import check_agent as check_agent
from ._plugins.checks import check_env as check_env
from ._plugins.checks import check_oracle as check_oracle
from ._plugins.expression import parse as parse
from ._plugins.files import load_plugins as load_plugins
from ._results.folder import load as load
from ._results.results import Results as Results
from ._study.api import compare as compare
from ._study.api import regress as regress
from ._study.execute import RunError as RunError
from .agents import *  # noqa: F403
from .envs import *  # noqa: F403
from .oracles import *  # noqa: F403

__version__: str
