"""Keeping our code working under the JAX modes that users turn on for theirs."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import jax

Function = TypeVar("Function", bound=Callable[..., Any])


def standard_promotion(function: Function) -> Function:
    """Wrap `function` so that it may mix dtypes and broadcast under JAX's strict modes."""

    @functools.wraps(function)
    def promoting(*arguments: Any, **options: Any) -> Any:
        with jax.numpy_dtype_promotion("standard"), jax.numpy_rank_promotion("allow"):
            return function(*arguments, **options)

    return cast(Function, promoting)


def use_standard_promotion(cls: type, *methods: str) -> None:
    """Apply `standard_promotion` to those `methods` that `cls` defines, if it is ours."""
    for name in methods:
        if is_ours(cls) and name in vars(cls):
            setattr(cls, name, standard_promotion(vars(cls)[name]))


def is_ours(cls: type) -> bool:
    return cls.__module__.partition(".")[0] == "heistjax"
