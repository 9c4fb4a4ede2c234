"""Is this the same code? What cannot be shown to be the same is taken to be different.

| module | tells it by | for |
|---|---|---|
| `tracing` | The traced program | JAX's caches, and stored work under one toolchain |
| `contents` | Every value that Python code can reach | Code that is never traced |
| `fingerprints` | Source and plain values, as stored files record them | A first, quick refusal |
| `resuming` | All of those, and else by playing stored work again | Sweeps, exports and runs |
"""
