# The public names. `__init__.py` reads them from here.

from . import learn as learn
from . import rng as rng
from . import testing as testing
from ._util.settings import setting as setting
from ._xla.nodes import Node as Node
from .analysis.credit import credit as credit
from .analysis.crossplay import crossplay as crossplay
from .analysis.evaluation import evaluate as evaluate
from .analysis.explanations import explain as explain
from .core import Change as Change
from .core import Feature as Feature
from .core import Game as Game
from .core import Head as Head
from .core import Outcome as Outcome
from .core import Policy as Policy
from .core import PrivilegedPolicy as PrivilegedPolicy
from .core import PythonPolicy as PythonPolicy
from .core import Role as Role
from .core import Scene as Scene
from .core import Team as Team
from .core import View as View
from .core import Wording as Wording
from .datasets.exporting import export as export
from .derived import derive as derive
from .errors import DivergedError as DivergedError
from .errors import InputError as InputError
from .errors import TransientError as TransientError
from .hosted.language_model import LanguageModel as LanguageModel
from .learn.api import train as train
from .registry import game_ids as game_ids
from .registry import make as make
from .registry import register as register
from .runtime.autoreset import AutoReset as AutoReset
from .runtime.rollouts import rollout as rollout
from .suites.api import suite as suite
from .sweeps.api import compare as compare
from .sweeps.api import sweep as sweep
from .teams import make_team as make_team
from .viewer.watching import watch as watch

__version__: str
