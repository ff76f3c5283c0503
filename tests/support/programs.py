"""Seeded whole programs around a division, compiled and compared with eager mode.

`python programs.py SEED...` checks some in this process. `failures` starts such processes, so that
a crash is a failure too.
"""

import contextlib
import os
import random
import subprocess
import sys
import tempfile
import textwrap
import traceback
from dataclasses import dataclass

import torch
from fusion_log import recording_failed_fusions
from oracle import assert_same
from processes import LONG_CHILD_LIMIT, choosing
from releases import has
from sve import is_taken

import torch_divv3

INTEGERS = [torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64]
HALVES = [torch.float16, torch.bfloat16]
FLOATS = [torch.float32, torch.float64]

PYTORCHS = ["({} // {})", "({} % {})", "torch.fmod({}, {})"]
PYTORCHS += [f"torch.div({{}}, {{}}, rounding_mode={mode!r})" for mode in ("trunc", "floor")]
OURS = [f"ours.{name}({{}}, {{}})" for name in ("floor_divide", "remainder", "fmod")]
OURS += [f"ours.div({{}}, {{}}, rounding_mode={mode!r})" for mode in ("trunc", "ceil", "round")]
OURS += ["ours.divmod({}, {})[1]"]
DIVISORS = ["y", "y", "y[0]", "y[:, :1]", "y[0, 0]", "y[0, :1].expand_as(x)", "7", "x.shape[1]"]
PREAMBLE = """
import torch
import torch.nn.attention.flex_attention
import torch.nn.functional as F
import torch_divv3 as ours
from torch._higher_order_ops.while_loop import while_loop
"""


@dataclass
class Program:
    """Of the operands x and y, and a tensor `out` that is twice as wide."""

    seed: int
    rng: random.Random
    dtype: torch.dtype
    forms: list
    shape: tuple
    dynamic: bool
    threads: int
    options: dict
    has_zero: bool = False
    is_exact: bool = True
    body: str = ""

    def division(self, dividend="x", divisors=DIVISORS):
        return self.rng.choice(self.forms).format(dividend, self.rng.choice(divisors))

    def chain(self):
        """The other steps are exact, or wrap, so that Inductor has no bits of its own to add."""
        if self.dtype in HALVES:
            return self.division()
        if self.dtype in FLOATS:
            return f"{self.division(self.rng.choice(['x', '(x * 2)']))} * 4"
        inner = f"({self.division()} * 3 + y * 5 + 1)"
        return self.rng.choice([inner, f"{self.division(inner, ['2', '7', 'y'])} + x * y - 9"])

    def inputs(self, shape):
        generator = torch.Generator().manual_seed(self.seed)
        x, y = (torch.rand(shape, generator=generator, dtype=torch.float64) for _ in "xy")
        signs = torch.randint(2, (2, *shape), generator=generator) * 2 - 1
        signs = signs if self.dtype.is_signed else signs.abs()
        top = 2000 if self.dtype.is_floating_point else torch.iinfo(self.dtype).max // 2
        x, y = (x * top * signs[0]).to(self.dtype), ((y * 99 + 2) * signs[1]).to(self.dtype)
        if self.has_zero:
            y[-1, -1] = 0
        return x, y, x.new_zeros(shape[0], 2 * shape[1])


def plain(p):
    return f"return {p.chain()}, {p.division()}"


def stepped_store(p):
    place = p.rng.choice(["out[:, ::2]", "out[:, 1::2]", "out[:, 1 : x.shape[1] + 1]"])
    return f"{place}.copy_({p.chain()})"


def store_into_a_view(p):
    return f"return out.copy_({p.chain()})"


def aliased_store(p):
    step = p.rng.choice(["x //= y", "x %= y", f"x[1:] = ({p.chain()})[:-1]"])
    return f"{step if p.forms is PYTORCHS else f'x.copy_({p.chain()})'}\nreturn {p.division()}"


def gather(p):
    p.dtype = p.rng.choice([torch.int32, torch.int64])
    p.forms = [form for form in p.forms if "%" in form or "remainder" in form]
    p.has_zero = p.rng.random() < 0.5 and has("an error for a zero divisor under Inductor")
    divisors = ["y.abs()"] if p.has_zero else ["y.abs()", "7", "y[0].abs()"]
    return f"return torch.cat([out.flatten(), x.flatten()] * 9)[{p.division('x', divisors)}]"


def gather_by_positions(p):
    # Inductor cannot compile a trunc of positions by a size.
    p.forms = [form for form in p.forms if "trunc" not in form and "round'" not in form]
    index = p.division("torch.arange(x.shape[1])", ["3", "x.shape[0]"])
    wrapping = p.division("(torch.arange(x.shape[1]) * 6364136223846793005)", ["1013"])
    return f"return x[:, {index}], {wrapping}"


def reduction(p):
    method = "amax" if p.dtype.is_floating_point else p.rng.choice(["sum", "amax"])
    reduced = f"({p.chain()}).{method}({p.rng.choice(['0', '1', '(0, 1)'])})"
    # The larger of 0.0 and -0.0 depends on their order, so the sign of a zero is left out.
    return f"reduced = {reduced}\nreturn reduced.abs(), reduced < 0"


def transposed_and_padded(p):
    transposed = f"({p.chain()}).t().contiguous()"
    return f"return {transposed}, F.pad({p.division()}, (3, 9)), torch.cat([x, {p.division()}], 1)"


def matrix_product(p):
    p.dtype, p.shape = torch.float32, (32, 48)
    if p.rng.random() < 0.7 and has("templates on several threads"):
        p.options.update(max_autotune=True, max_autotune_gemm_backends="CPP,ATEN")
    product = p.rng.choice(["(a @ a.t())", "torch.bmm(a.view(2, -1, 8), a.view(2, 8, -1))"])
    if "max_autotune" in p.options and "bmm" in product:
        p.options["max_autotune_gemm_backends"], p.dynamic = "CPP", False
    return f"a = y.round()\nreturn {p.division(product, ['7.0', '0.1', 'y[0, 0]'])}"


def cond(p):
    branches = (f"lambda x, y: {p.chain()}" for _ in "ab")
    return f"return torch.cond(y[0, 0] > 0, {', '.join(branches)}, (x, y))"


def loop(p):
    step = f"lambda i, x: (i + 1, {p.division('x', ['y', '7', 'y[0]'])})"
    return f"return while_loop(lambda i, x: i < 2, {step}, (torch.tensor(0), x))[1]"


def over_a_list(p):
    p.dtype = p.rng.choice([torch.int32, torch.int64])
    step = f"lambda x, y: {p.division('x', ['y', '7'])}"
    return f"return torch._higher_order_ops.foreach_map({step}, [x, x[1:] + 1], [y, y[1:] * 2])"


def flex_attention(p):
    if torch_divv3.cpu_capability() not in ("avx2", "avx512"):  # PyTorch compiles it for no other
        return plain(p)
    p.dtype, p.shape, p.dynamic, p.is_exact = torch.float32, (128, 16), False, False
    p.options, p.threads = {}, p.threads if has("templates on several threads") else 1
    form = p.rng.choice(p.forms)
    return textwrap.dedent(f"""
        q = x.view(1, 1, -1, 16) / 2000
        def score(value, batch, head, i, j):
            return torch.where({form.format("i", 16)} == {form.format("j", 16)}, value, -9.0)
        return torch.nn.attention.flex_attention.flex_attention(q, q + 1, q * 2, score)
    """)


NEIGHBOURS = [
    *(plain, stepped_store, store_into_a_view, aliased_store, gather, gather_by_positions),
    *(reduction, transposed_and_padded, matrix_product, cond, loop, over_a_list, flex_attention),
]


def draw(seed):
    rng = random.Random(seed)
    program = Program(
        seed,
        rng,
        dtype=rng.choice([*INTEGERS, torch.uint8, torch.int64, *HALVES, *FLOATS]),
        forms=rng.choice([PYTORCHS, PYTORCHS, OURS]),
        shape=rng.choice([(5, 100), (9, 37), (2, 64), (1700, 3), (900, 101), (40, 16)]),
        dynamic=rng.random() < 0.5,
        threads=rng.choice([1, 2]),
        options={"cpp_wrapper": True} if rng.random() < 0.15 else {},
    )
    if not is_taken(program.dtype):
        program.forms = OURS
    program.neighbour = NEIGHBOURS[seed % len(NEIGHBOURS)]
    program.body = program.neighbour(program)
    return program


def outcome(program, function, shape):
    x, y, out = program.inputs(shape)
    view = out[:, ::2] if program.neighbour is store_into_a_view else out
    try:
        results = function(x, y, view)
    except RuntimeError as error:
        if program.has_zero and "ZeroDivisionError" in str(error):
            return []
        raise
    assert not program.has_zero
    return [*torch.utils._pytree.tree_leaves([] if results is None else results), x, out]


@torch.no_grad()
def check(seed):
    program = draw(seed)
    scope = {}
    exec(f"{PREAMBLE}def run(x, y, out):\n{textwrap.indent(program.body, '    ')}", scope)
    torch.compiler.reset()
    torch.set_num_threads(program.threads)
    compiled = torch.compile(scope["run"], dynamic=program.dynamic, options=program.options)
    rows, columns = program.shape
    is_on = program.forms[0] in PYTORCHS or program.rng.random() < 0.5
    for shape in [program.shape, (rows + 2, columns + 8)][: 1 + program.dynamic]:
        expected = outcome(program, scope["run"], shape)
        with torch_divv3.accelerate() if is_on else contextlib.nullcontext():
            results = outcome(program, compiled, shape)
        for got, right in zip(results, expected, strict=True):
            (assert_same if program.is_exact else torch.testing.assert_close)(got, right)


def failures(seeds, instruction_set):
    """What went wrong, by seed."""
    found, seeds = {}, list(seeds)
    while seeds:
        with tempfile.TemporaryDirectory() as cache:
            child = subprocess.run(
                [sys.executable, "-W", "ignore", __file__, *map(str, seeds)],
                env={
                    **os.environ,
                    **choosing(instruction_set),
                    "PYTHONPATH": os.pathsep.join(sys.path),
                    "TORCHINDUCTOR_CACHE_DIR": cache,
                },
                capture_output=True,
                text=True,
                timeout=LONG_CHILD_LIMIT,
            )
        reports = [line.split(" ", 2) for line in child.stdout.splitlines() if line[:5] == "seed "]
        found |= {int(seed): said for _, seed, said in reports if said != "passed"}
        del seeds[: len(reports)]
        if seeds:
            found[seeds.pop(0)] = f"crashed with status {child.returncode}: {child.stderr[-300:]}"
    return {seed: f"{said}\n{draw(seed)}" for seed, said in found.items()}


if __name__ == "__main__":
    for seed in map(int, sys.argv[1:]):
        try:
            with recording_failed_fusions() as messages:
                check(seed)
            assert messages == []
        except Exception as error:
            traceback.print_exc()
            print(f"seed {seed} failed: {error!r}"[:400], flush=True)
        else:
            print(f"seed {seed} passed", flush=True)
