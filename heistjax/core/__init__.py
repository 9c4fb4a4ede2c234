"""What every game, policy and team is made of.

A game is pure functions over fixed-shape arrays, written for one episode and batched by `vmap`.
Games, rules, policies and teams are pytrees: their traced settings are leaves, so passing them to
a jitted function compiles once for every value of those settings.
"""

# ruff: noqa: F401
from heistjax.core.changes import Change
from heistjax.core.game import Game
from heistjax.core.hooks import (
    Channel,
    Duty,
    Event,
    Explainer,
    Piece,
    Plain,
    Scene,
    Speech,
    Standing,
    Word,
)
from heistjax.core.policy import Memory, Policy, PrivilegedPolicy, PythonPolicy, Team
from heistjax.core.senses import Senses
from heistjax.core.specs import Action, Actions, Feature, Head, Outcome, Role, Rules, State, View
from heistjax.core.wording import Decision, Player, Turn, Wording
