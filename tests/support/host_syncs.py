"""Where a program would make an accelerator's host wait for it."""

from jax.extend.core import jaxprs_in_params


def host_syncs(jaxpr, within=()):
    """For each loop or branch that depends on data, the loops around it, and then itself."""
    found = []
    for equation in jaxpr.eqns:
        name, inner = equation.primitive.name, within
        if equation.params.get("branches_platforms"):  # settled when it is lowered
            continue
        if name in ("while", "cond"):
            found.append(inner := (*within, name))
        elif name == "scan":
            inner = (*within, equation.params["length"])
        for part in jaxprs_in_params(equation.params):
            found += host_syncs(part, inner)
    return found


def assert_few_host_syncs(job, jaxpr):
    """One for a block of ticks. The alarm game's floods and `pilot`'s rehearsals are worth more."""
    found = host_syncs(jaxpr)
    costly = "alarm" in job.game.id or job.team.name == "pilot"
    assert (found[:1] if costly else found) == [("while",)]
