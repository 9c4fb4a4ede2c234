"""Is this the same code? What cannot be shown to be the same is taken to be different.

- `tracing` compares the traced program, for JAX's caches and for stored work under one toolchain.
- `contents` compares every value that Python code can reach, for code that is never traced.
- `fingerprints` compares source and plain values, as stored files record them, to refuse quickly.
- `resuming` uses all of those, or else plays stored work again, for sweeps, exports and runs.
"""
