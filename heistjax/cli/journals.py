"""Where a command keeps a model's replies, if it has no folder of results."""

import hashlib
import logging
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from heistjax._util.files import describe
from heistjax.cli.common import cache_path
from heistjax.hosted import default_journal


@contextmanager
def in_cache(arguments: Sequence[str]) -> Iterator[None]:
    """Keep a model's replies in the cache folder, in a journal named for the command.

    The same command goes on from the journal of one that failed. After success it asks anew.
    """
    with suppress(OSError):  # the working folder may be gone
        arguments = [*arguments, str(Path.cwd())]
    key = hashlib.sha256(ascii([*arguments, os.environ.get("OPENAI_BASE_URL")]).encode())
    cache, log = cache_path(), logging.getLogger("heistjax")
    path = cache and cache / "journals" / f"{key.hexdigest()[:16]}.jsonl"
    usual = default_journal.set(path)
    try:
        yield
    except BaseException:
        if path and os.path.lexists(path):
            log.info(
                f"the replies so far are in {describe(path)}, and the same command reuses them"
            )
        raise
    finally:
        default_journal.reset(usual)
    if path and os.path.lexists(path):
        with suppress(OSError):
            path = path.rename(path.with_stem(f"{path.stem}-{time.time_ns()}"))
        log.info(f"the model's replies are kept in {describe(path)}")


def beside(out: Path | None) -> None:
    """Keep this command's journal next to the file `out`, if there is one."""
    if out is not None:
        default_journal.set(Path(f"{out}.requests.jsonl"))
