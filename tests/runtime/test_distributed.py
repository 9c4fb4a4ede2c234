"""Real processes on loopback. 1,009 seeds divide evenly among no devices, hosts or parts."""

import json
import signal
import time

import jax
import pytest

import heistjax
from heistjax.cli import cluster, main
from tests.support.dice import DICE
from tests.support.processes import assert_every_seed_once, finish, free_address, start, start_pair

SWEEP = ("sweep", "dice", "--seeds", 1009, "--chunk", 8, "--json")


def rows(result):
    return result.to_dict()["rows"]


def assert_refused(outcome, words):
    code, out, error = outcome
    assert (code, out, len(error.splitlines())) == (2, "", 1), error
    assert words in error


@pytest.mark.medium
@pytest.mark.parametrize("devices", [pytest.param(2, marks=pytest.mark.slow), 4])
@pytest.mark.parametrize("engine", ["xla", "fused"])
def test_any_number_of_devices_plays_the_same_episodes(tmp_path, devices, engine):
    ((code, out, _),) = finish(
        start(*SWEEP, "--out", tmp_path, "--engine", engine, devices=devices)
    )
    assert (code, json.loads(out)["device"][:7]) == (0, f"{devices} x cpu")
    assert json.loads(out)["rows"] == rows(heistjax.sweep(DICE, seeds=1009))
    assert_every_seed_once(tmp_path, 1009)


@pytest.mark.slow
def test_two_hosts_go_on_from_a_full_disk_on_one_of_them(tmp_path):
    command = (*SWEEP, "--out", tmp_path)
    for outcome in finish(*start_pair(*command, second={"FAULT": "ENOSPC 2"})):
        assert_refused(outcome, "host 1: cannot write")
        assert "No space left on device" in outcome[2]
    first, second = finish(*start_pair(*command, second={"devices": 2}))
    result = json.loads(first[1])
    read, played = result["episodes_read"], result["episodes_played"]
    notice = f"heistjax: found {read} of 1,009 episodes saved; {played} are left\n"
    assert (first[0], first[2], second) == (0, notice, (0, "", ""))
    assert 300 <= read <= 609  # host 0 may write all of its own before it hears
    assert result["device"].startswith("3 x cpu on 2 hosts")
    assert result["rows"] == rows(heistjax.sweep(DICE, seeds=1009))
    assert_every_seed_once(tmp_path, 1009)


@pytest.mark.medium
@pytest.mark.parametrize(
    ("lost", "how"),
    [(0, "SIGKILL"), (1, "SIGKILL"), pytest.param(1, "SIGSTOP", marks=pytest.mark.slow)],
)
def test_a_lost_host_is_a_clear_error_and_one_host_resumes(tmp_path, lost, how):
    fault = {("first", "second")[lost]: {"FAULT": f"{how} 3"}}
    patience = ("--host-timeout", 15) if how == "SIGSTOP" else ()
    pair = start_pair(*SWEEP, "--out", tmp_path, *patience, **fault)
    try:
        assert_refused(*finish(pair[1 - lost]), "another host was lost")
    finally:
        pair[lost].send_signal(signal.SIGINT)
        finish(pair[lost])
    # The lost host saved two parts. On a busy machine, the other may hear before it saves any.
    assert 200 <= heistjax.sweep(DICE, seeds=1009, out=tmp_path).episodes_read < 1009
    assert_every_seed_once(tmp_path, 1009)


@pytest.mark.slow
def test_slurms_tasks_find_each_other_and_compare_on_disks_of_their_own(tmp_path):
    address = free_address()
    slurm = {"SLURM_JOB_ID": 1, "SLURM_STEP_NODELIST": "127.0.0.1", "SLURM_NTASKS": 2}
    slurm |= {"JAX_COORDINATOR_PORT": address[10:], "JAX_COORDINATOR_BIND_ADDRESS": address}
    command = ("compare", "dice", "--a", "greedy", "--b", "choosy", "--seeds", 101, "--json")
    tasks = [
        start(*command, "--out", tmp_path / str(n), SLURM_PROCID=n, SLURM_LOCALID=n, **slurm)
        for n in range(2)
    ]
    first, second = finish(*tasks)
    assert json.loads(first[1])["rows"] == rows(heistjax.compare(DICE, "greedy", "choosy", 101))
    assert second == (0, "", "")
    assert [len(list(tmp_path.glob(f"{n}/*"))) for n in range(2)] == [2, 2]


@pytest.mark.slow
def test_hosts_with_different_sweeps_are_refused():
    flags = ("--coordinator", free_address(), "--hosts", 2)
    pair = [start(*SWEEP, *flags, "--rank", n, "--first-seed", n) for n in range(2)]
    for outcome in finish(*pair):
        assert_refused(outcome, "hosts 0 and 1 differ in their sweeps")


@pytest.mark.medium
def test_a_host_that_never_joins_is_not_waited_for():
    """JAX aborts, and only its log says why. This fails if the words that we look for change."""
    flags = ("--coordinator", free_address(), "--hosts", 2, "--rank", 0, "--host-timeout", 2)
    assert_refused(*finish(start(*SWEEP, *flags)), "(train needs --resume). JAX said: 'DEADLINE")


@pytest.mark.slow
@pytest.mark.parametrize(("engine", "kept"), [("xla", "*.program"), ("fused", "*.kernel")])
def test_a_real_game_on_two_hosts_equals_one_host(tmp_path, engine, kept):
    """With the command's own cache, which keeps only real games' programs."""
    command = ("sweep", "lighthouse", "--team", "silent", "--seeds", 301, "--chunk", 32, "--json")
    first, second = finish(*start_pair(*command, "--engine", engine, OWN_CACHE=tmp_path))
    assert (first[0], second[0], any(tmp_path.glob(kept))) == (0, 0, True), first[2]
    assert json.loads(first[1])["rows"] == rows(heistjax.sweep("lighthouse", "silent", 301))


def train_pair(folder, *flags, **first):
    keep = [{"KEEP": f"{folder}-{n}.npz"} for n in range(2)]
    command = ("train", "puzzles", "--out", folder, "--json", *flags)
    return finish(*start_pair(*command, first=keep[0] | first, second=keep[1]))


def parameters(path):
    from tests.support.puzzles import PUZZLES

    team = heistjax.make_team(PUZZLES, str(path))
    return [leaf.tolist() for leaf in jax.tree.leaves([x.params for x in team.policies.values()])]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hosts") / "run"
    first, second = train_pair(folder)
    assert (first[0], second[:2]) == (0, (0, "")), first[2]
    assert json.loads(first[1])["device"].startswith("2 x cpu on 2 hosts")
    return folder


@pytest.mark.slow
@pytest.mark.xdist_group("hosts")
def test_two_hosts_train_the_same_parameters(trained):
    assert parameters(f"{trained}-0.npz") == parameters(f"{trained}-1.npz") == parameters(trained)


@pytest.mark.slow
@pytest.mark.xdist_group("hosts")
def test_training_outlives_a_full_disk_and_a_killed_host(trained, tmp_path):
    folder = tmp_path / "run"
    for outcome in train_pair(folder, FAULT="ENOSPC 4"):
        assert_refused(outcome, "go on with --resume")
    assert_refused(train_pair(folder, "--resume", FAULT="SIGKILL 4")[1], "another host was lost")
    assert [outcome[0] for outcome in train_pair(folder, "--resume")] == [0, 0]
    assert parameters(folder) == parameters(trained)


@pytest.mark.medium
def test_ctrl_c_leaves_a_folder_that_resumes(tmp_path):
    process = start("sweep", "dice", "--seeds", 30_000, "--out", tmp_path, PART_SEEDS=20)
    while process.poll() is None and not any(tmp_path.glob("*.parquet")):
        time.sleep(0.01)
    process.send_signal(signal.SIGINT)
    assert finish(process) == [(130, "", "")]
    assert_every_seed_once(tmp_path, 20 * len(list(tmp_path.glob("part-*"))))


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--hosts 2", "give all three"),
        ("--coordinator localhost --hosts 2 --rank 0", "like node0:8476"),
        ("--coordinator localhost:99999 --hosts 2 --rank 0", "like node0:8476"),
        (
            "--coordinator localhost:1 --hosts 2 --rank 2",
            "--rank must be a whole number from 0 to 1",
        ),
        ("--host-timeout 0", "--host-timeout must be"),
    ],
)
def test_bad_flags_are_refused_before_any_host_is_called(flags, words, capsys):
    assert_refused((main(["sweep", "lighthouse", *flags.split()]), *capsys.readouterr()), words)


def test_jax_is_asked_to_find_a_pod_only_where_a_tpus_library_is(monkeypatch):
    assert cluster._arguments(None, None, None, 9) is None
    monkeypatch.delenv("TPU_SKIP_MDS_QUERY", raising=False)
    monkeypatch.setattr(cluster.launchers, "find_spec", lambda name: name == "libtpu")
    assert set(cluster._arguments(None, None, None, 9).values()) == {9}
    assert cluster._arguments(None, 1, None, 9) is None
