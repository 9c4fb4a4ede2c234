"""Where a user's code meets tracing: its commonest error, put into words."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import jax

from heistjax._util.files import PACKAGE
from heistjax.errors import InputError

_UNTRACEABLE = (
    jax.errors.ConcretizationTypeError,
    jax.errors.TracerArrayConversionError,
    jax.errors.TracerIntegerConversionError,
)
_NOT_THEIRS = (str(PACKAGE), str(Path(jax.__file__).parent))


@contextmanager
def tracer_errors_explained(label: str, remedy: str = "") -> Iterator[None]:
    try:
        yield
    except _UNTRACEABLE as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = [x for x in frames if not x.filename.startswith(_NOT_THEIRS)]
        line = ([x for x in own if "-packages" not in x.filename] or own or frames)[-1]
        raise InputError(
            f"{label} needs a traced array's value in Python, at line {line.lineno}: use "
            f"jnp.where in place of if, and jax.numpy in place of int(), NumPy and lists{remedy}"
        ) from error
