"""`heistjax report`."""

from pathlib import Path
from typing import Annotated

import typer

from heistjax._util.tables import printable
from heistjax.cli import options
from heistjax.cli.common import print_device, progress, start_jax
from heistjax.errors import InputError, unknown, whole_number


def report(
    only: Annotated[list[str] | None, options.only("SECTION", "Measure just this.")] = None,
    check: Annotated[
        bool, typer.Option("--check", help="Write nothing, and exit with 1 if a figure is stale.")
    ] = False,
    quick: Annotated[
        bool, typer.Option("--quick", help="With --check: replay a few seeds of each team.")
    ] = False,
    out: Annotated[
        Path | None, options.out("DIR", "Put the tables and plots in a new folder.")
    ] = None,
    seeds: Annotated[
        int | None, options.count("--seeds", help="With --out or --team: use this many seeds.")
    ] = None,
    team: Annotated[
        str | None, options.team("--team", "Print HEIST/32's budget and reserve tables for it.")
    ] = None,
) -> None:
    """Measure every published outcome again, and rewrite the docs and the README."""
    if quick and not check:
        raise InputError("--quick is a way to check: add --check")
    if check and out:
        raise InputError("--check writes nothing: leave out --out")
    if team and (check or set(only or ()) - {"heist32"}):
        raise InputError("--team gives the tables of heist32 alone: leave out --check and --only")
    if seeds is not None and not (out or team):
        raise InputError("the published figures have their own seeds: add --out DIR")
    if seeds is not None:
        whole_number("--seeds", seeds, 20, 10**6)
    if out:
        options.check_out(out, overwrite=False)
    start_jax()
    from heistjax.report import manual, sections

    if team:
        with progress("Measuring"):
            findings = sections.measure("heist32", seeds, team)
        if out:
            manual.save_apart("heist32", findings, out)
        print("Success in percent, with its standard error, on", findings.texts["seeds"], "seeds.")
        print("", findings.texts["budgets"], findings.texts["reserves"], "", sep="\n\n", end="")
        print_device()
        return
    names = list(dict.fromkeys(only or sections.SECTIONS))
    for name in names:
        if name not in sections.SECTIONS:
            raise unknown("section", name, sections.SECTIONS)
    pages = None if out else manual.Manual(Path())
    faults = list(pages.stale()) if pages and check else []
    with progress("Measuring", len(names)) as update:
        for done, name in enumerate(names):
            update(done, note=name)
            if out:
                manual.save_apart(name, sections.measure(name, seeds), out)
            elif pages and check:
                faults += sections.outdated(name, pages, quick)
            elif pages:
                pages.publish(name, sections.measure(name))
    for fault in faults:
        print(printable(fault))
    if faults:
        print("Run `heistjax report` to bring these up to date.")
    else:
        print(printable(f"{'Nothing is stale in' if check else 'Wrote'} {', '.join(names)}."))
    print_device()
    if faults:
        raise typer.Exit(1)
