"""Running commands of this tree and of the first release, which the benchmarks set side by side."""

import compileall
import os
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from heistjax import InputError

RELEASE = "b17fc75"
ROOT = Path(__file__).resolve().parents[1]


class Tree(NamedTuple):
    """A source tree, with a cache of its own that begins empty."""

    source: Path
    scratch: Path

    def run(self, *arguments: str) -> tuple[float, str]:
        """The seconds that Python takes with these arguments, and what it prints."""
        own = {"PYTHONPATH": str(self.source), "XDG_CACHE_HOME": str(self.scratch)}
        command, began = [sys.executable, *arguments], time.perf_counter()
        out = subprocess.check_output(command, cwd=self.scratch, env=os.environ | own, text=True)
        return time.perf_counter() - began, out


@contextmanager
def trees() -> Iterator[dict[str, Tree]]:
    """Both with their bytecode in place, as an installed package has."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        archive = ["git", "archive", f"--output={folder / 'release.tar'}", RELEASE]
        if subprocess.run(archive, cwd=ROOT, check=False).returncode:
            raise InputError(f"this needs commit {RELEASE}: run it in a clone with its history")
        with tarfile.open(folder / "release.tar") as tar:
            tar.extractall(folder / "release", filter="data")
        sources = {RELEASE: folder / "release", "now": ROOT}
        for source in sources.values():
            compileall.compile_dir(source / "heistjax", quiet=2)
        yield {k: Tree(x, Path(tempfile.mkdtemp(dir=folder))) for k, x in sources.items()}
