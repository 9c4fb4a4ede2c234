"""How long a person waits for a whole command, beside the first release in the same run."""

import argparse

import publishing
from release import RELEASE, Tree, trees

from heistjax._util.tables import markdown
from heistjax.report.manual import Findings

SWEEP = "sweep lighthouse --seeds 1000"

# In order, since each leaves its programs in the cache: a label, a command, and its repeats.
STEPS = [
    (f"`{SWEEP}`, empty cache", SWEEP, 1),
    ("The same again", SWEEP, 3),
    ("Then with `--team silent`", f"{SWEEP} --team silent", 1),
    ("`watch heist32 --seed 3`, empty cache", "watch heist32 --seed 3", 1),
    ("The same again", "watch heist32 --seed 3", 2),
    ("`games`", "games", 3),
]


def _best(pair: dict[str, Tree], arguments: list[str], repeats: int) -> list[float]:
    """The trees take turns."""
    times = [[tree.run(*arguments)[0] for tree in pair.values()] for _ in range(repeats)]
    return [min(own) for own in zip(*times, strict=True)]


def measure(args: argparse.Namespace) -> Findings:
    rows = []
    with trees() as pair:
        bare = min(_best(pair, ["-c", "import jax"], 3))
        for label, command, repeats in STEPS:
            then, now = _best(pair, ["-m", "heistjax", *command.split()], repeats)
            rows.append(
                [label, f"{then:.1f}", f"{now:.1f}", f"{now / then:.2f}", f"{now / bare:.1f}"]
            )
    heads = ["command", f"{RELEASE}, s", "now, s", "now / then", "now / `import jax`"]
    return Findings({"table": markdown(heads, rows), "import_jax": f"{bare:.1f}"})


if __name__ == "__main__":
    publishing.run("startup", argparse.ArgumentParser(description=__doc__), measure)
