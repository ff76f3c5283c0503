"""Evaluates the 910B IR of a kernel with one unmasked tile and no loop, on NumPy.

Each instruction does what its name says. So this shows what the compiler made of the arithmetic,
which an interpreter cannot, and not what a chip computes.
"""

import re

import numpy as np

_UNIFIED_BUFFER = 192 * 1024
_ROUNDINGS = {"floor": np.floor, "ceil": np.ceil, "trunc": np.trunc, None: np.rint}
_COMPARISONS = {"lt": np.less, "gt": np.greater, None: np.equal}
_OPERATIONS = {
    **{"add": np.add, "sub": np.subtract, "mul": np.multiply, "div": np.divide, "abs": np.abs},
    **{"and": np.bitwise_and, "or": np.bitwise_or, "shl": np.left_shift, "shr": np.right_shift},
    **{"max": np.maximum, "sel": np.where, "reduce": np.max},
    **dict.fromkeys(["brc", "load", "store"], np.copy),
}


def evaluate(text, *arguments):
    """Writes into the arrays among `arguments`, which are the kernel's."""
    lines = iter(text[text.index("hacc.entry") :].splitlines()[1:])
    values = {f"%arg{3 + place}": argument for place, argument in enumerate(arguments)}
    with np.errstate(all="ignore"):
        _run(lines, values, np.full(_UNIFIED_BUFFER, 0xA5, np.uint8), masks={})


def _dtype(name):
    return np.dtype(bool if name == "i1" else f"{name[0]}{int(name[1:]) // 8}")


def _run(lines, values, memory, masks):
    """Runs up to the end of a block, and gives what that yields."""
    yielded = []
    for line in lines:
        result, _, statement = (
            line.strip().rpartition(" = ") if "ins(" not in line else ("", "", line)
        )
        operation, *_ = statement.split()[0].split("(")
        names = re.findall(r"%[\w#-]+", statement)
        if operation in ("}", "return"):
            return yielded
        if operation == "arith.constant":
            _, number, _, kind = statement.split()
            values[result] = int(number) if kind == "index" else _dtype(kind).type(number)
        elif operation == "hivm.hir.pointer_cast":
            count, kind = re.search(r"memref<(\d+)x(\w+)", statement).groups()
            address, dtype = int(values[names[0]]), _dtype(kind)
            # A mask takes a bit for each lane, which NumPy cannot view.
            place = masks.setdefault(address, np.empty(int(count), bool)) if kind == "i1" else None
            values[result] = (
                np.frombuffer(memory, dtype, int(count), address) if place is None else place
            )
        elif operation == "memref.reinterpret_cast":
            values[result] = values[names[0]]
        elif operation == "memref.load":
            values[result] = values[names[0]][0]
        elif operation == "memref.store":
            values[names[1]][0] = values[names[0]]
        elif operation == "arith.cmpf":
            values[result] = _COMPARISONS[statement.split()[1][1:3]](*map(values.get, names))
        elif operation == "scf.if":
            branches = [list(_block(lines)), list(_block(lines))]
            taken = _run(iter(branches[not values[names[0]]]), values, memory, masks)
            name = result.partition(":")[0]
            values.update({name: taken[0], **{f"{name}#{i}": v for i, v in enumerate(taken)}})
        elif operation == "scf.yield":
            yielded = [values[name] for name in names]
        elif "ins(" in line:
            _run_instruction(operation.removeprefix("hivm.hir.").removeprefix("v"), line, values)
        else:  # waits, and the tile's offset: a value that is skipped and then needed is a KeyError
            assert re.search(r"set_|wait_|barrier|block_idx|arith", operation), line
    return yielded


def _block(lines):
    while not (line := next(lines)).strip().startswith("}"):
        yield line


def _run_instruction(name, line, values):
    def operands(kind):
        return [values[name] for name in re.search(rf"{kind}\((.*?) :", line)[1].split(", ")]

    def attribute(key):
        return (found := re.search(rf"{key} = <(\w+)>", line)) and found[1]

    inputs, [out] = operands("ins"), operands("outs")
    if name == "cmp":
        out[:] = _COMPARISONS[attribute("compare_mode")](*inputs)
    elif name == "cast":
        source, mode = inputs[0], attribute("round_mode")
        if attribute("cast") == "cast_unsigned":
            source = source.view(f"u{source.itemsize}")
        if source.dtype.kind == "f" and (out.dtype.kind == "i" or out.dtype == source.dtype):
            source = _ROUNDINGS[mode](source)
        elif out.dtype.kind == "i" and out.itemsize < source.itemsize:
            assert mode == "truncwithoverflow", "this cast would saturate"
        out[:] = source.astype(out.dtype)
    else:
        out[:] = _OPERATIONS[name](*inputs)
