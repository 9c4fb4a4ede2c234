"""A team's decisions as chats, a JSON line each. docs/language-models.md describes the format."""

import json
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import numpy as np

from heistjax._util import files
from heistjax._util.headers import StoredFormat
from heistjax._xla.trees import tree_index
from heistjax.agents import journal
from heistjax.agents.language_model import LanguageModel
from heistjax.agents.transcripts import Played, exchanges
from heistjax.core.digests import code_digest
from heistjax.datasets.ticks import Recorder, batch_seeds
from heistjax.errors import InputError
from heistjax.sweeps.spec import SweepSpec

FORMAT = StoredFormat("chat", 1)
SPLITS, ABOUT = ("train.jsonl", "validation.jsonl"), "about.json"
_VALIDATION_PERIOD = 5  # in seeds


def save(
    folder: Path, spec: SweepSpec, recorder: Recorder, readers: Mapping[str, LanguageModel]
) -> tuple[int, int]:
    """Returns how many lines it has written, and how many it found."""
    texts = {k: {"wording": x.wording, "strategy": x.strategy} for k, x in readers.items()}
    identity = spec.identity() | {"texts": texts}
    identity["texts_digest"] = code_digest([x._words for x in readers.values()])
    if (lines := _claim(folder, identity)) is not None:
        return 0, sum(lines.values())
    recorder.runner.hosting.allow(spec.plans(), folder / journal.NAME)
    lines = dict.fromkeys(SPLITS, 0)
    with ExitStack() as stack:
        opened = {
            x: stack.enter_context(files.atomic_write(folder / x, overwrite=True)) for x in SPLITS
        }
        for line in _lines(spec, recorder, readers):
            split = SPLITS[line["seed"] % _VALIDATION_PERIOD == 0]
            opened[split].write(f"{json.dumps(line)}\n".encode())
            lines[split] += 1
    _describe(folder, {"chat": identity, "lines": lines})
    files.remove_drafts(folder)
    return sum(lines.values()), 0


def _lines(spec: SweepSpec, recorder: Recorder, readers: Any) -> Iterator[dict[str, Any]]:
    game, size, remarks = spec.game, batch_seeds(spec.game), dict[int, Any]()
    recorder.runner.hosting.on_episode = lambda x: remarks.update({x.seed: x.remarks})
    batches = (spec.seeds[start : start + size] for start in range(0, len(spec.seeds), size))
    for ticks in recorder.play(batches):
        for seed, first, count in zip(*np.unique(ticks.seed, True, False, True), strict=True):
            own = remarks.pop(seed, [{}] * count)
            rows = (tree_index((ticks.views, ticks.actions), first + x) for x in range(count))
            played = (Played(*row, remark) for row, remark in zip(rows, own, strict=True))
            for x in exchanges(game, int(seed), played, readers):
                turns = zip(("system", "user", "assistant"), (*x.prompt, x.reply), strict=True)
                messages = [{"role": role, "content": text} for role, text in turns]
                if not x.fallback:
                    yield {"messages": messages, "seed": int(seed), "tick": x.tick, "seat": x.seat}


def _claim(folder: Path, identity: Any) -> dict[str, int] | None:
    """The lines of each split, if the folder holds this export whole."""
    files.require_writable(folder)
    if not (folder / ABOUT).exists() and not files.listed(folder, "*"):
        _describe(folder, {"chat": identity})
        return None
    with suppress(ValueError, KeyError, TypeError, RecursionError):
        about = json.loads(files.read_text(folder / ABOUT, 2**24))
        if (about["format"], about["version"], about["chat"]) == (FORMAT.mark, 1, identity):
            whole = all((folder / split).exists() for split in SPLITS)
            return (
                {x: int(about["lines"][x]) for x in SPLITS} if whole and "lines" in about else None
            )
    raise InputError(
        f"{files.describe(folder)} holds something else: choose another folder, "
        "or repeat that export as it was"
    )


def _describe(folder: Path, about: dict[str, Any]) -> None:
    text = json.dumps(FORMAT.header() | about, indent=1)
    files.write_file(folder / ABOUT, f"{text}\n".encode(), overwrite=True)
