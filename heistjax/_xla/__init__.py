"""Data layouts and hints that make XLA's programs fast. None of them changes a result."""
