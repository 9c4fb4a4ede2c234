import dataclasses

from heistjax.replay import terminal


def test_skipped_frames_keep_their_messages(episode):
    shown = [line.plain for line in terminal.lines(episode, every=10)]
    assert [line for line in shown if line.startswith("tick")] == [
        f"tick {tick}" for tick in (0, 10, 20, 25)
    ]
    assert [int(line.split()[0]) for line in shown if "keeper:" in line] == list(range(0, 25, 2))


def test_names_stay_text(episode):
    trace = dataclasses.replace(episode, team="[red]\x1b[2J\n\u202e")
    assert next(terminal.lines(trace)).plain.endswith(r"team [red]\x1b[2J\n\u202e")
