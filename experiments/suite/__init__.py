"""The suite's baselines: how they were tuned, and their figures in the manual."""
