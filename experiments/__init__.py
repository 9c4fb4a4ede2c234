"""One-off studies. Each runs from the source folder, as `python -m experiments.NAME`."""
