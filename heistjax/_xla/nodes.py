"""The base of every record that goes into `jit` and has methods."""

from flax import struct

MARK = "_class"


class Node(struct.PyTreeNode):
    """A frozen dataclass that JAX can trace, for a game's rules or state. `replace` copies it."""

    # JAX 0.10 takes two dataclasses with like fields for equal, so `jit` now and then runs one
    # class's program for the other. It does compare static fields, so one of them holds the class.
    # It is a property, so that it holds even in a subclass with its own `__init__`.
    _class: object = struct.field(
        pytree_node=False,
        default=property(type, lambda self, given: None),
        kw_only=True,
        repr=False,
        compare=False,
    )
