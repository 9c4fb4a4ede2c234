"""What may stand between a seat's view and its network."""

import dataclasses
from typing import Any, ClassVar

from jax import Array

from heistjax._util.modes import use_standard_promotion
from heistjax._xla.nodes import Node
from heistjax.core.specs import Action, Feature, Role, View


class Senses(Node):
    """A fixed summary of one seat's own views so far, such as a map, that a network reads instead.

    It is worked out once a tick, and no gradient passes through it.
    """

    bonuses: ClassVar[tuple[str, ...]] = ()  #: what a recipe may pay a seat for, in training

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        use_standard_promotion(cls, "sense")

    def features(self, role: Role) -> tuple[Feature, ...]:
        """Returns what the network of `role` is given, in place of the role's own features."""
        raise NotImplementedError

    def start(self, role: Role) -> Any:
        """Returns the memory of a seat of `role` before its first view."""
        raise NotImplementedError

    def sense(
        self, role: Role, memory: Any, view: View, previous: Action
    ) -> tuple[Any, dict[str, Array], dict[str, Any]]:
        """Take in one view.

        Args:
            role, memory, view: The seat's.
            previous: Its last choice by head, legal or not, and -1 on the first tick.
        Returns:
            The next memory, the `features` by name, and for each of `bonuses` the number that
                this seat is paid, or a dictionary of numbers by the seats that it pays.
        """
        raise NotImplementedError

    def _role(self, role: Role) -> Role:
        return dataclasses.replace(role, features=self.features(role))
