"""The base of every record that goes into `jit` and has methods."""

from flax import struct

MARK = "_class"


class Node(struct.PyTreeNode):
    """A dataclass pytree whose class is part of its structure.

    JAX 0.10 takes two dataclasses with like fields for equal, so `jit` now and then runs one
    class's program for the other. It does compare static fields, so one of them holds the class.
    """

    # A property, so that it holds even in a subclass with its own `__init__` or `__post_init__`.
    _class: object = struct.field(
        pytree_node=False,
        default=property(type, lambda self, given: None),
        kw_only=True,
        repr=False,
        compare=False,
    )
