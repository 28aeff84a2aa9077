# The CUDA engine.
