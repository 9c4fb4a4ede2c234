"""The programs that showed faults of the first release, run where they are."""

import subprocess
import sys

import pytest

from tests.support import shared_data

NAMES = ["info_keys", "policy_slips", "root_logger", "stale_policy", "strict_flags"]
NAMES += ["unseeded_copies", "usual_wrappers", "x64_networks"]


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_it_passes(name, tmp_path):
    command = [sys.executable, shared_data.path(f"faults/{name}.py")]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
