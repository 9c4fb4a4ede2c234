import io
import json
import os
import subprocess
import sys

import pytest

from heistjax import InputError, __version__
from heistjax._util.settings import parse_count
from heistjax.cli import common, main


def python(*arguments, stdout=subprocess.PIPE, **environment):
    clean = {k: v for k, v in os.environ.items() if not k.startswith(("JAX_", "XLA_"))}
    command = [sys.executable, *arguments]
    env = clean | environment
    return subprocess.run(command, stdout=stdout, stderr=subprocess.PIPE, text=True, env=env)


@pytest.mark.parametrize("text", ["1000000", "1_000_000", "1e6", "1M", "1000k", "0.001B", 10**6])
def test_counts_have_many_spellings(text):
    assert parse_count(text) == 1_000_000


@pytest.mark.parametrize("text", ["", "k", "1.5", "1.0001k", "1e999999999", "nan", "9" * 5000])
def test_other_counts_are_refused(text):
    with pytest.raises(InputError, match="not a whole number"):
        parse_count(text)


def test_json_is_strict():
    with pytest.raises(ValueError, match="JSON"):
        common.print_json({"mean": float("nan")})


@pytest.mark.parametrize("terminal", [True, False])
def test_progress_shows_only_on_a_terminal(monkeypatch, terminal):
    stream = io.StringIO()
    stream.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setenv("TERM", "xterm")
    with common.progress("[bold]label") as update:
        update(1, 2)
    assert ("[bold]label" in stream.getvalue(), "50%" in stream.getvalue()) == (terminal, terminal)


def test_version(capsys):
    assert (main(["--version"]), capsys.readouterr().out) == (0, f"heistjax {__version__}\n")


def test_ctrl_c_is_quiet(monkeypatch, capsys):
    def interrupt(*arguments, **options):
        raise KeyboardInterrupt

    monkeypatch.setattr("heistjax.sweep", interrupt)
    assert (main(["sweep", "lighthouse"]), *capsys.readouterr()) == (130, "", "")


def test_a_closed_pipe_is_quiet():
    reader, writer = os.pipe()
    os.close(reader)
    done = python("-m", "heistjax", "--version", stdout=writer)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, "")


def test_help_loads_no_heavy_library():
    done = python("-X", "importtime", "-m", "heistjax", "--help")
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert (done.returncode, "typer" in loaded, "sweep" in done.stdout) == (0, True, True)
    assert not loaded & {"jax", "numpy", "pyarrow", "scipy"}


def started(**environment):
    code = (
        "import jax, json; from heistjax.cli import common; from heistjax.runtime import devices;"
        "devices.usable_cores = lambda: 3; common.start_jax();"
        "print(json.dumps([len(jax.devices('cpu')), jax.config.jax_compilation_cache_dir]))"
    )
    return json.loads(python("-c", code, **environment).stdout)


def test_jax_gets_a_cache_and_a_device_for_each_core(tmp_path):
    assert started(XDG_CACHE_HOME=str(tmp_path)) == [3, str(tmp_path / "heistjax")]


def test_a_users_own_jax_settings_are_kept(tmp_path):
    chosen = {"JAX_NUM_CPU_DEVICES": "2", "JAX_COMPILATION_CACHE_DIR": str(tmp_path)}
    assert started(**chosen) == [2, str(tmp_path)]


def test_an_unusable_cache_folder_is_passed_over(tmp_path):
    (tmp_path / "file").touch()
    flag = "--xla_force_host_platform_device_count=4"
    assert started(XDG_CACHE_HOME=str(tmp_path / "file"), XLA_FLAGS=flag) == [4, None]


def test_an_empty_file_is_no_value(tmp_path, capsys):
    (tmp_path / "board.txt").write_text(" \n")
    assert main(["sweep", "heist32", "--set", f"board=@{tmp_path / 'board.txt'}"]) == 2
    assert "is empty" in capsys.readouterr().err
