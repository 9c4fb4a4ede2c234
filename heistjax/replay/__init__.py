"""Episodes as plain data: recording them, checking them against both engines, and showing them."""

from heistjax.replay.differences import Difference
from heistjax.replay.formats import save
from heistjax.replay.loading import load
from heistjax.replay.parity import check_parity
from heistjax.replay.recording import record
from heistjax.replay.traces import Trace
from heistjax.replay.verification import verify_file

__all__ = ["Difference", "Trace", "check_parity", "load", "record", "save", "verify_file"]
