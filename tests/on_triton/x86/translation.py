"""From the 910B's IR and Huawei's bitcode to LLVM IR for the host."""

import math
import re
import subprocess

from on_triton.huawei import TOOLS

_LIBRARY = TOOLS.parent / "lib" / "meta_op.aiv.c220.bc"
_TO_LLVM = [
    *("--lower-affine", "--convert-scf-to-cf"),
    *("--finalize-memref-to-llvm", "--convert-to-llvm", "--reconcile-unrealized-casts"),
]


def run(*command, text=None):
    finished = subprocess.run(command, input=text, text=True, capture_output=True)
    assert finished.returncode == 0, finished.stderr[-2000:]
    return finished.stdout


def kernel_for_host(lowered):
    """Takes what huawei.lower gives. Gives LLVM IR, and the library functions that it calls.

    The function is named `kernel`. It takes the core's buffer and the program's index first.
    """
    module = lowered[lowered.index("\n") + 1 :].partition("\n}")[0] + "\n}"
    text = run(
        TOOLS / "bishengir-opt", "--convert-hivm-to-std", "--expand-strided-metadata", text=module
    )
    for pattern, replacement in _KERNEL_EDITS:
        text = re.sub(pattern, replacement, text, flags=re.MULTILINE)
    in_llvm_dialect = run("mlir-opt-19", *_TO_LLVM, text=text)
    called = {f"_mlir_ciface_{name}" for name in re.findall(r"call @(?!bytes_at)(\w+)", text)}
    return run("mlir-translate-19", "--mlir-to-llvmir", text=in_llvm_dialect), called


def _view(name, address, memref_type):
    """The library confuses a descriptor's two pointers, so both must be the address."""
    return f"""
      %bytes_{name} = func.call @bytes_at({address}) : (i64) -> memref<?xi8>
      %zero_{name} = arith.constant 0 : index
      %{name} = memref.view %bytes_{name}[%zero_{name}][] : memref<?xi8> to {memref_type}
    """


def _placed(pointer_cast):
    name, offset, memref_type = pointer_cast.groups()
    return f"%at_{name} = arith.addi %buffer, {offset} : i64" + _view(
        name, f"%at_{name}", memref_type
    )


def _viewed_again(bitcast):
    """The same bytes of the buffer, with another type of element."""
    name, source, source_type, result_type = bitcast.groups()
    *sizes, element = re.match(r"memref<(\w+)", result_type)[1].split("x")
    dense = ", ".join(str(math.prod(map(int, sizes[at + 1 :]))) for at in range(len(sizes)))
    strides = re.search(r"strided<\[(.*)\]>|$", result_type)[1] or dense
    return f"""
      %from_{name} = memref.extract_aligned_pointer_as_index {source} : {source_type} -> index
      %at_{name} = arith.index_cast %from_{name} : index to i64
      {_view(f"first_{name}", f"%at_{name}", f"memref<1x{element}>")}
      %{name} = memref.reinterpret_cast %first_{name} to offset: [0], sizes: [{", ".join(sizes)}],
          strides: [{strides}] : memref<1x{element}> to {result_type}
    """


_KERNEL_EDITS = [
    # The host has one memory, and runs every instruction in order.
    (r", #hivm.address_space<\w+>", ""),
    (r"^.*hivm.hir.(pipe_barrier|set_flag|wait_flag|set_mask_norm).*\n", ""),
    # Upstream MLIR knows none of Huawei's attributes.
    (
        r"^module attributes .*",
        "module {\nfunc.func private @bytes_at(i64) -> memref<?xi8> attributes {}",
    ),
    (r" \{(hacc.arg_type|tt\.)[^}]*\}", ""),
    (r"^ *func.func @\w+_infer_\w+\(.*\n(.*\n)*? *\}\n", ""),
    (r"(func.func private .*) attributes \{.*\}", r"\1 attributes {llvm.emit_c_interface}"),
    (
        r"func.func @\w+\((.*\)) attributes \{.*\} \{",
        r"func.func @kernel(%buffer: i64, %program: i64, \1 "
        "attributes {llvm.emit_c_interface} {",
    ),
    (r"(?<![.\w])call @", "func.call @"),
    # The three operations that are left of Huawei's dialect.
    (r"hivm.hir.get_block_idx -> i64", "arith.ori %program, %program : i64"),
    (r"%(\w+) = hivm.hir.pointer_cast\((%\w+)\) : (.*)", _placed),
    (r"%(\w+) = hivm.hir.bitcast (%\w+) : (.*) -> (.*)", _viewed_again),
]


def library_for_host(functions):
    """LLVM IR of these functions of Huawei's, and of all that they call."""
    wanted = (f"--func={name}" for name in functions)
    text = run("llvm-extract-19", "--recursive", "-S", *wanted, _LIBRARY, "-o", "-")
    for pattern, replacement in _LIBRARY_EDITS:
        text = re.sub(pattern, replacement, text, flags=re.MULTILINE)
    return text + "@no_buffer = internal global [32 x i64] zeroinitializer\n"


_LIBRARY_EDITS = [
    # Whatever names the chip, its memories or its calling convention.
    (r"^target .*\n| addrspace\(\d+\)|\bcc\d+ |dso_local ", ""),
    (r"^(attributes #\d+) = .*", r"\1 = { nounwind null_pointer_is_valid }"),
    (r"= addrspacecast ptr (%\w+) to ptr", r"= getelementptr i8, ptr \1, i64 0"),
    (r"addrspacecast \(ptr (inttoptr \(i64 -1 to ptr\)) to ptr\)", r"\1"),
    (r"@llvm\.hivm\.([\w.]+)", lambda found: "@hivm_" + found[1].replace(".", "_")),
    # What instructions.cpp does not replace stops the test if it is reached.
    (
        r"^declare (\w+ @(?:hivm_|_Z)\w+\(.*\)).*",
        r"define weak \1 {\n  call void @abort()\n  unreachable\n}",
    ),
    (r"^source_filename.*", "declare void @abort()"),
    (r" immarg(?=.*\{$)", ""),
    # The compiler passes these one argument too few: a scratch buffer, or an eviction policy.
    (
        r"^(define void @_mlir_ciface_vsh[lr]s_vs_.*), ptr noundef (%\w+)(\) .*\nentry:\n)",
        r"\1\3  \2 = getelementptr i8, ptr @no_buffer, i64 0\n",
    ),
    (
        r"^(define void @_mlir_ciface_load_gm_.*), i32 noundef (%\w+)(\) .*\nentry:\n)",
        r"\1\3  \2 = add i32 0, 0\n",
    ),
    # The library reads the descriptor of an operand that is null, which a chip tolerates.
    (
        r"^  %([\w.]+) = (getelementptr inbounds %struct.memref_t[\w.]*), ptr (%[\w.]+),",
        r"  %is_null.\1 = icmp eq ptr \3, null\n"
        r"  %readable.\1 = select i1 %is_null.\1, ptr @no_buffer, ptr \3\n"
        r"  %\1 = \2, ptr %readable.\1,",
    ),
]
