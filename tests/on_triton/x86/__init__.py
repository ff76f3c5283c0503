"""Runs a kernel that was compiled for the 910B on this x86 host. It is not a chip.

Huawei's compiler takes the kernel to calls of Huawei's own vector library, which ships as LLVM
bitcode. Both are built for the host here. Only the instructions at the very bottom, in
instructions.cpp, are our own reading. So this shows the values that the compiled code gives, with
its loops and masks. It shows nothing of time, or of races between the core's pipelines.
"""
