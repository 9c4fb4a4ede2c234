import jax
import numpy as np
import pytest

from heistjax import programs
from heistjax.policies import Noisy, Random
from tests.dice import Picky

LANES = np.arange(4 * jax.local_device_count(), dtype=np.float32)


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs a program as a new process would. Returns its result and whether it was traced."""
    monkeypatch.setattr(programs, "folder", tmp_path)

    def run(policy):
        traces = []

        def scale(shared, lanes):
            traces.append(1)
            return shared.noise * lanes

        monkeypatch.setattr(programs, "_loaded", {})
        return programs.compile_spread(scale, policy, LANES).run(LANES)[1].item(), bool(traces)

    return run


def test_a_repeat_is_not_traced_and_takes_new_values(run):
    assert run(Noisy(Random(), 0.5)) == (0.5, True)
    assert run(Noisy(Random(), 0.25)) == (0.25, False)


def test_a_damaged_program_is_traced_again(run, tmp_path):
    run(Noisy(Random(), 0.5))
    (stored,) = tmp_path.iterdir()
    stored.write_bytes(stored.read_bytes()[:-9])
    assert run(Noisy(Random(), 0.5)) == (0.5, True)
    assert run(Noisy(Random(), 0.5)) == (0.5, False)


def test_a_users_own_code_is_never_kept(run, tmp_path):
    assert [run(Noisy(Picky(), 0.5)) for _ in range(2)] == [(0.5, True)] * 2
    assert list(tmp_path.iterdir()) == []
