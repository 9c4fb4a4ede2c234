# The public names. `__init__.py` reads them from here.

from ._exports import dense as dense
from ._exports import encode as encode
from ._exports import take_action as take_action
from .algorithm import Algorithm as Algorithm
from .algorithm import TrainState as TrainState
from .algorithm import masked_mean as masked_mean
from .buffers import ReplayBuffer as ReplayBuffer
from .ppo import PPO as PPO
from .ppo import Batch as Batch
from .qmix import QMIX as QMIX
from .role_networks import ActorInput as ActorInput
from .role_networks import ActorOutput as ActorOutput
from .role_networks import RoleNetworks as RoleNetworks
from .trajectories import Rollout as Rollout
from .trajectories import StageConfig as StageConfig
from .trajectories import Trajectory as Trajectory
