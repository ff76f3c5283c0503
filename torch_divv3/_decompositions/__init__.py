"""The arithmetic in plain ATen operators, for wherever our kernels cannot run."""
