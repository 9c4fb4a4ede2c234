import json
from pathlib import Path

import pytest

from heistjax.replay import lighthouse_replay, record, verify_file


@pytest.fixture(scope="session")
def sample():
    return Path(__file__).parent / "samples" / "version_1.jsonl"


@pytest.fixture
def lines(sample):
    """The sample's header, five frames and closing line."""
    return [json.loads(line) for line in sample.read_text().splitlines()]


@pytest.fixture(scope="session")
def episode():
    """Seed 7: three keys and three escapes in 25 ticks."""
    return record("lighthouse", seed=7)


@pytest.fixture
def replay(episode):
    return json.loads(lighthouse_replay.write(episode))


@pytest.fixture
def verify(tmp_path):
    """Verifies a file that holds the given objects, one to a line."""

    def run(*objects):
        path = tmp_path / "episodes.jsonl"
        path.write_text("".join(json.dumps(item) + "\n" for item in objects))
        return verify_file(path)

    return run
