"""A compiler from a jaxpr to one LLVM function, which plays several episodes across vector lanes.

It knows no game. From the bottom up:

- `ir` writes LLVM's instructions, loops and memory accesses. `scalars` gives them XLA's meaning.
- `arrays` keeps a small array in registers, and a large one as a formula or in memory.
- `primitives`, `indexing` and `lowering` turn a jaxpr's equations into those.
- `kernel` joins an episode's stages with a loop that refills finished lanes. `stages` lays
  out their memory, and `scratch` that of their buffers.
- `calls` runs one stage within an XLA program on a CPU, and `ptx` does so on a GPU.
  `sparse` has the kernels for one-hot inputs.
- `native` compiles and loads them, and `analysis` says where results could differ from XLA's.
"""
