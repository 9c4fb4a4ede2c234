# The public names. `__init__.py` reads them from here.

from ._util.settings import setting as setting
from .analysis.credit import credit as credit
from .analysis.evaluation import evaluate as evaluate
from .analysis.explanations import explain as explain
from .core import Game as Game
from .core import Outcome as Outcome
from .core import Policy as Policy
from .core import PrivilegedPolicy as PrivilegedPolicy
from .core import Team as Team
from .core import View as View
from .errors import InputError as InputError
from .learn.training import train as train
from .registry import game_ids as game_ids
from .registry import make as make
from .runtime.autoreset import AutoReset as AutoReset
from .runtime.rollouts import rollout as rollout
from .runtime.teams import make_team as make_team
from .sweeps.api import compare as compare
from .sweeps.api import sweep as sweep
from .viewer.watching import watch as watch

__version__: str
