"""Fixed sets of boards, and a learner that chooses its own."""

import json

import jax.numpy as jnp
import numpy as np
import pytest

import heistjax
from heistjax import InputError
from heistjax.learn import PPO
from heistjax.learn.trainer import Trainer
from heistjax.runtime import seeds
from tests.support import puzzles

pytestmark = pytest.mark.xdist_group("boards")

SMALL = {"steps": 4096, "lanes": 8, "horizon": 16, "minibatches": 1, "units": 4, "evaluations": 0}
SMALL |= {"optimiser": "adam", "recurrent": False, "eval_seeds": 64}


def board(seed):
    state = puzzles.PUZZLES.reset(seed)
    return int(state.puzzle), int(state.coin)


class Watching(PPO):
    """Keeps the last rollout's finished seeds, and asks for two seeds in turn."""

    first: int = 0
    second: int = 0

    def init(self, key, hidden, inputs):
        return super().init(key, hidden, inputs)[0], jnp.zeros((16, 8), "uint32")

    def choose_seeds(self, state, buffer, key, rollout, fresh):
        wanted = jnp.array([2**31 + self.first, self.second] * 4, "uint32")
        return jnp.where(rollout.ended, rollout.seeds, 0), wanted


def finished(game=puzzles.PUZZLES, **changes):
    trainer = Trainer(puzzles.recipe(game, **SMALL, learner=Watching, **changes))
    state, _ = trainer.train(trainer.start(trainer.intervals[0]), trainer.intervals[0])
    return [x for x in np.ravel(state.buffer).tolist() if x]


def test_boards_are_distinct_and_unseen_seeds_have_others():
    trained = seeds.distinct_boards(puzzles.PUZZLES, 5)
    known = set(map(board, trained))
    others = set(map(board, seeds.unseen_seeds(puzzles.PUZZLES, 40, trained)))
    assert (len(known), len(others), known & others, trained.min() >= 2**31) == (5, 3, set(), True)
    assert seeds.unseen_seeds(puzzles.PUZZLES, 2, range(2, 99)).tolist() == [1, 99]
    with pytest.raises(InputError, match="has only 4 boards"):
        seeds.distinct_boards(puzzles.HALF_HELD_OUT, 5)


def test_a_listed_board_that_is_held_out_is_refused():
    held = seeds.unseen_seeds(puzzles.HALF_HELD_OUT, 1).tolist()
    with pytest.raises(InputError, match=f"holds out the board of seed {held[0]}"):
        Trainer(puzzles.recipe(puzzles.HALF_HELD_OUT, boards=held))


@pytest.mark.medium
def test_a_learner_gets_the_seeds_that_it_chooses_but_none_that_evaluate():
    played = finished(first=7, second=3)
    assert 0.35 < played.count(2**31 + 7) / len(played) < 0.65
    assert min(played) >= 2**31


@pytest.mark.medium
def test_a_list_is_all_that_is_played_whatever_the_learner_chooses():
    assert set(finished(boards=[3, 17, 99], second=4)) == {3, 17, 99}


@pytest.mark.medium
def test_a_grid_over_boards_reports_them_beside_unseen_ones(tmp_path):
    table = SMALL | {"game": "tests.support.puzzles:PUZZLES", "learner": "examples.replay:PLR"}
    first, second = heistjax.train(table, tmp_path, grid={"boards": [3, 0]})["rows"]
    assert (first["boards"]["seeds"], "boards" in second) == (3, False)
    assert (tmp_path / "boards.png").exists()
    team = str(tmp_path / first["folder"])
    header = json.loads(np.load(f"{team}/policy-0.npz")["header"].tobytes())
    for given, found in ((header["boards"], first["boards"]), (64, first)):
        again = heistjax.evaluate(puzzles.PUZZLES, team, given).metrics["ticks"].mean
        assert again == found["metrics"]["ticks"]["iqm"]
