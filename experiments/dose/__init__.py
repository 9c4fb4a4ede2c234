"""The dose experiment, which `docs/results/dilution.md` describes."""
