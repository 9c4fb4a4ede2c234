"""With the variables that Slurm, Kaggle and a TPU pod set. Nothing connects."""

import os

import pytest

from heistjax.cli import cluster, launchers

STEP = {
    "SLURM_JOB_ID": 7,
    "SLURM_STEP_NODELIST": "node[1-2]",
    "SLURM_PROCID": 0,
    "SLURM_LOCALID": 0,
}
FOUR_CARDS = {"CUDA_VISIBLE_DEVICES": "0,1,2,3"}


@pytest.fixture
def arguments(monkeypatch, tmp_path):
    def found(variables, flags=(None, None, None), tpu=False):
        monkeypatch.setattr(os, "environ", {name: str(x) for name, x in variables.items()})
        monkeypatch.setattr(launchers, "find_spec", lambda name: tpu)
        monkeypatch.setattr(launchers, "_CARDS", tmp_path)
        return cluster._arguments(*flags, 9)

    return found


@pytest.mark.parametrize(
    "variables",
    [
        {"SLURM_JOB_ID": 7, "SLURM_NTASKS": 4},  # salloc, on the login node
        STEP | {"SLURM_NTASKS": 4, "SLURM_STEP_ID": 0xFFFFFFFA},  # its interactive step
        STEP | {"SLURM_NTASKS": 4, "SLURM_STEP_NUM_TASKS": 1},  # srun --pty --preserve-env bash
        STEP | {"SLURM_NTASKS": 1},
    ],
)
def test_one_task_works_alone(arguments, variables):
    assert arguments(variables) is None


@pytest.mark.parametrize(
    ("variables", "alone"),
    [
        ({"TPU_PROCESS_ADDRESSES": "local", "TPU_WORKER_HOSTNAMES": "localhost"}, True),  # Kaggle
        ({"TPU_SKIP_MDS_QUERY": 1}, True),
        ({"TPU_WORKER_HOSTNAMES": "a"}, True),
        ({"TPU_WORKER_HOSTNAMES": "a,b", "TPU_SKIP_MDS_QUERY": 1}, False),
        ({"TPU_WORKER_HOSTNAMES": "a", "MEGASCALE_NUM_SLICES": 2}, False),
        ({}, False),
    ],
)
def test_a_single_tpu_host_works_alone(arguments, variables, alone):
    assert (arguments(variables, tpu=True) is None) == alone


@pytest.mark.parametrize(
    ("variables", "cards"),
    [
        ({"SLURM_STEP_TASKS_PER_NODE": "1(x2)"}, []),
        ({"SLURM_STEP_NUM_NODES": 4}, []),
        ({"SLURM_STEP_TASKS_PER_NODE": "2(x2)", "SLURM_LOCALID": 1}, [2, 3]),
        ({"SLURM_STEP_TASKS_PER_NODE": "4", "SLURM_LOCALID": 2}, [2]),
        ({"SLURM_STEP_TASKS_PER_NODE": "3,1", "SLURM_NODEID": 1}, []),
        ({"SLURM_LOCALID": 3, "CUDA_VISIBLE_DEVICES": "3"}, []),
        ({"SLURM_LOCALID": 1, "SLURM_TRES_PER_TASK": "cpu=4,gres/gpu=4"}, []),
        ({"SLURM_LOCALID": 1, "SLURM_TRES_PER_TASK": "cpu=4"}, [1]),
        ({"JAX_LOCAL_DEVICE_IDS": "1"}, None),
    ],
)
def test_a_nodes_tasks_share_its_cards(arguments, variables, cards):
    found = arguments(STEP | FOUR_CARDS | {"SLURM_NTASKS": 4} | variables)
    assert (found["num_processes"], found["local_device_ids"]) == (4, cards)


def test_processes_that_meet_on_loopback_share_the_machines_cards(arguments, tmp_path):
    def cards(address):
        return [arguments({}, (address, 2, rank))["local_device_ids"] for rank in range(2)]

    assert cards("localhost:1") == [[0], [1]]
    for name in ("nvidiactl", "nvidia0", "nvidia1", "nvidia2", "nvidia3"):
        (tmp_path / name).touch()
    assert cards("127.0.0.1:1") == [[0, 1], [2, 3]]
    assert cards("node0:1") == [None, None]
