"""Telling whether two teams are the same, across processes.

A name is not enough for a user's own policy, whose weights and code change under it. `provenance`
covers what a digest of those misses.
"""

import hashlib
import json
from typing import Any

from heistjax.core import Team
from heistjax.core.digests import code_digest


def fingerprint(team: Team) -> str:
    return code_digest(team.policies)


def digest(data: Any) -> str:
    """Of anything that suits JSON."""
    return hashlib.sha256(json.dumps(data).encode()).hexdigest()
