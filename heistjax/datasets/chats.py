"""A team's decisions as chats, a JSON line each. docs/language-models.md describes the format."""

import json
import logging
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import numpy as np

from heistjax._util import files
from heistjax._util.headers import StoredFormat
from heistjax._xla.trees import tree_index
from heistjax.datasets.seeds import Seeds
from heistjax.datasets.ticks import Recorder, batch_seeds
from heistjax.errors import InputError
from heistjax.hosted.host import Host
from heistjax.hosted.language_model import LanguageModel
from heistjax.hosted.transcripts import Played, exchanges
from heistjax.provenance import resuming
from heistjax.provenance.fingerprints import code_digest
from heistjax.provenance.resuming import Episodes
from heistjax.provenance.tracing import trace_hash
from heistjax.runtime.runner import EpisodeRunner
from heistjax.sweeps.parts import adapt_side
from heistjax.sweeps.spec import SweepSpec

FORMAT = StoredFormat("chat", 2)
SPLITS, ABOUT = ("train.jsonl", "validation.jsonl"), "about.json"
_VALIDATION_PERIOD = 5  # in seeds
_REPLAYED = 32  # seeds at once. Their texts are slow to make.

Line = dict[str, Any]


def stored_identity(folder: Path) -> Any:
    return _about(folder).get("chat")


class ChatFolder:
    """A folder of chats, whose two files are written whole or not at all."""

    def __init__(
        self, folder: Path, spec: SweepSpec, seeds: Seeds, readers: Mapping[str, LanguageModel]
    ) -> None:
        self._folder, self._setup, self._seeds, self._readers = folder, spec.first, seeds, readers
        texts = {k: {"wording": x.wording, "strategy": x.strategy} for k, x in readers.items()}
        wordings = [x._words for x in readers.values()]
        self._identity: Line = spec.identity() | seeds.identity | {"texts": texts}
        self._identity["texts_digest"] = code_digest(wordings)
        self._provenance = resuming.identify(trace_hash(*spec.first), *spec.first, wordings)

    def save(self, recorder: Recorder, host: Host) -> tuple[int, int]:
        """Write the chats. Returns how many lines it wrote, and how many were there already."""
        if (found := self._claim(recorder.runner.lanes)) is not None:
            return 0, found
        host.allow([(*self._setup, self._seeds.size)], self._folder)
        lines = dict.fromkeys(SPLITS, 0)
        with ExitStack() as stack:
            opened = {
                x: stack.enter_context(files.atomic_write(self._folder / x, overwrite=True))
                for x in SPLITS
            }
            for line in self._lines(recorder, host, self._batches(batch_seeds(self._setup.game))):
                split = SPLITS[line["seed"] % _VALIDATION_PERIOD == 0]
                opened[split].write(f"{json.dumps(line)}\n".encode())
                lines[split] += 1
        self._describe(lines=lines, played_by=self._provenance)
        files.remove_drafts(self._folder)
        return sum(lines.values()), 0

    def _batches(self, size: int) -> Iterator[np.ndarray]:
        span = self._seeds.span
        batches = (span[start : start + size] for start in range(0, len(span), size))
        return filter(len, map(self._seeds.among, batches))

    def _lines(self, recorder: Recorder, host: Host, batches: Iterable[Any]) -> Iterator[Line]:
        remarks: dict[int, Any] = {}
        host.on_episode = lambda x: remarks.update({x.seed: x.remarks})
        for ticks in recorder.play(batches):
            for seed, first, count in zip(*np.unique(ticks.seed, True, False, True), strict=True):
                own = remarks.pop(seed, [{}] * count)
                rows = (tree_index((ticks.views, ticks.actions), first + x) for x in range(count))
                played = (Played(*row, remark) for row, remark in zip(rows, own, strict=True))
                for x in exchanges(self._setup.game, int(seed), played, self._readers):
                    turns = zip(("system", "user", "assistant"), (*x.prompt, x.reply), strict=True)
                    *prompt, reply = ({"role": role, "content": text} for role, text in turns)
                    if not x.fallback:
                        place = {"seed": int(seed), "tick": x.tick, "seat": x.seat}
                        yield {"prompt": prompt, "completion": [reply]} | place

    def _claim(self, lanes: int) -> int | None:
        """Returns how many lines the folder holds, if it holds this export whole."""
        folder, about = self._folder, _about(self._folder)
        files.require_writable(folder)
        if not (folder / ABOUT).exists() and not files.listed(folder, "*"):
            self._describe()
            return None
        if not self._fits(about):
            raise self._refusal("something else")
        if "lines" not in about or not all((folder / split).exists() for split in SPLITS):
            return None
        stored, count = self._stored()
        host = Host.replaying(folder)
        recorder = Recorder(self._setup, EpisodeRunner(lanes, host=host))

        def replayed(seeds: np.ndarray) -> Episodes:
            return _by_seed(_checksums(self._lines(recorder, host, [seeds])), seeds)

        batches = ((seeds, _by_seed(stored, seeds)) for seeds in self._batches(_REPLAYED))
        rounds, then = resuming.has_network(self._setup.team), [about.get("played_by")]
        if why := resuming.why_different(then, self._provenance, batches, replayed, rounds):
            raise self._refusal(f"a different export (of its team, game or texts, {why})")
        if about["version"] == 1:
            logging.getLogger("heistjax").warning(
                f"{files.describe(folder)} keeps its chats as messages. For prompts and "
                "completions, remove its train.jsonl and export again"
            )
        return count

    def _fits(self, about: Line) -> bool:
        if about.get("format") != FORMAT.mark:
            return False
        FORMAT.require_readable(about.get("version"), files.describe(self._folder / ABOUT))
        with suppress(ValueError, KeyError, TypeError, IndexError):
            stored, (side,) = about["chat"], self._identity["sides"]
            adapt_side(side, stored["sides"][0], stored["sides"][0]["settings"], self._setup)
            return bool(stored | {"metrics": ()} == self._identity | {"metrics": ()})
        return False

    def _stored(self) -> tuple[Counter[int], int]:
        """Returns each seed's checksum, and the count of lines."""
        sums, count = Counter[int](), 0
        for path in (self._folder / split for split in SPLITS):
            try:
                with path.open("rb") as file:
                    for line in filter(bytes.strip, file):
                        sums.update(_checksums([json.loads(line)]))
                        count += 1
            except (OSError, ValueError, KeyError, TypeError, RecursionError) as error:
                raise InputError(
                    f"{files.describe(path)} is damaged: remove it, and export again"
                ) from error
        return sums, count

    def _describe(self, **more: Any) -> None:
        text = json.dumps(FORMAT.header() | {"chat": self._identity} | more, indent=1)
        files.write_file(self._folder / ABOUT, f"{text}\n".encode(), overwrite=True)

    def _refusal(self, held: str) -> InputError:
        return InputError(
            f"{files.describe(self._folder)} holds {held}: choose another folder, "
            "or repeat that export as it was"
        )


def _about(folder: Path) -> Line:
    with suppress(ValueError, TypeError, RecursionError):
        return dict(json.loads(files.read_text(folder / ABOUT, 2**24)))
    return {}


def _checksums(lines: Iterable[Line]) -> Counter[int]:
    """Returns a checksum for each seed, the same in either version of the format."""
    sums = Counter[int]()
    for line in lines:
        messages = line.get("messages") or line["prompt"] + line["completion"]
        sums[line["seed"]] += zlib.crc32(json.dumps([messages, line["tick"]]).encode())
    return sums


def _by_seed(sums: Mapping[int, int], seeds: np.ndarray) -> Episodes:
    return {"texts": np.array([sums[seed] for seed in seeds.tolist()], np.int64)}
