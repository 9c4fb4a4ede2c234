"""Keeping our code working under the JAX modes that users turn on for theirs."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import jax

Function = TypeVar("Function", bound=Callable[..., Any])


def standard_promotion(function: Function) -> Function:
    """The games mix flags with counts and broadcast freely, which JAX's strict modes refuse."""

    @functools.wraps(function)
    def promoting(*arguments: Any, **options: Any) -> Any:
        with jax.numpy_dtype_promotion("standard"), jax.numpy_rank_promotion("allow"):
            return function(*arguments, **options)

    return cast(Function, promoting)


def use_standard_promotion(cls: type, *methods: str) -> None:
    """In those of `methods` that `cls` defines, if it is one of ours."""
    for name in methods:
        if is_ours(cls) and name in vars(cls):
            setattr(cls, name, standard_promotion(vars(cls)[name]))


def is_ours(cls: type) -> bool:
    return cls.__module__.partition(".")[0] == "heistjax"
