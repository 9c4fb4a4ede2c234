"""The benchmark suite: its tasks, a learner's scores on them, their statistics and the report."""
