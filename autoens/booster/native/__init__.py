"""What the kernels need from numba and LLVM. Nothing here knows about trees."""
