"""This checkout and another commit, side by side, for benchmarks that time them in turns."""

import compileall
import os
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

from heistjax import InputError

ROOT = Path(__file__).resolve().parents[1]


class Tree(NamedTuple):
    """A source tree, with a cache of its own that begins empty."""

    source: Path
    scratch: Path

    def start(self, *arguments: str, **options: Any) -> subprocess.Popen[str]:
        """Start Python on this tree."""
        own = {"PYTHONPATH": str(self.source), "XDG_CACHE_HOME": str(self.scratch)}
        command, variables = [sys.executable, *arguments], os.environ | own
        return subprocess.Popen(command, cwd=self.scratch, env=variables, text=True, **options)

    def python(self, *arguments: str) -> str:
        """Returns what Python prints."""
        output = (process := self.start(*arguments, stdout=subprocess.PIPE)).communicate()[0]
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, arguments)
        return output

    def emptied(self) -> "Tree":
        """Returns it with a new cache."""
        return self._replace(scratch=Path(tempfile.mkdtemp(dir=self.scratch.parent)))


def trees(commit: str | None, folder: Path) -> list[Tree]:
    """Returns this checkout and any `commit`, with bytecode in place as if they were installed."""
    sources = [ROOT]
    if commit:
        archive = ["git", "archive", f"--output={folder / 'commit.tar'}", "--", commit]
        if subprocess.run(archive, cwd=ROOT, check=False).returncode:
            raise InputError(f"git has no commit {commit}: run this in a clone with its history")
        with tarfile.open(folder / "commit.tar") as tar:
            tar.extractall(folder / "commit", filter="data")
        sources.append(folder / "commit")
    for source in sources:
        compileall.compile_dir(source / "heistjax", quiet=2)
    return [Tree(source, Path(tempfile.mkdtemp(dir=folder))) for source in sources]
