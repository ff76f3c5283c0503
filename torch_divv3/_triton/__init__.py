"""Our Triton arithmetic and kernels. Only `switch` can be imported without Triton."""
