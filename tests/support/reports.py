"""Runs programs under --check and --profile."""

import json
import re
import subprocess
import sys
import textwrap
from typing import NamedTuple

from processes import CHILD_LIMIT, ROOT

CHECK, PROFILE = (("-m", "torch_divv3", task) for task in ("--check", "--profile"))


class Checked(NamedTuple):
    status: int
    printed: str
    text: str
    report: dict

    def findings(self):
        """By line, and then by kind."""
        found = {}
        for row in self.report["rows"]:
            for finding in row["findings"]:
                line = (row["called_from"] or row["place"] or {}).get("line")
                found.setdefault(line, {})[finding["kind"]] = finding
        return found

    def counts(self):
        return {
            line: {kind: finding["count"] for kind, finding in kinds.items()}
            for line, kinds in self.findings().items()
        }


class Programs:
    """Each is written to program.py, in a folder of the test's."""

    def __init__(self, folder, monkeypatch):
        self.folder = folder
        monkeypatch.setenv("PYTHONPATH", str(ROOT), prepend=":")

    def write(self, source, name="program.py"):
        (self.folder / name).write_text(textwrap.dedent(source).lstrip())

    def run(self, source, *arguments):
        self.write(source)
        options = {"capture_output": True, "text": True, "timeout": CHILD_LIMIT}
        return subprocess.run([sys.executable, *arguments], cwd=self.folder, **options)

    def check(self, source, *program, task=CHECK):
        finished = self.run(source, *task, "--json", "report.json", *(program or ["program.py"]))
        return Checked(finished.returncode, finished.stdout, finished.stderr, self.report())

    def report(self):
        return json.loads((self.folder / "report.json").read_text())


def row_of(text, line):
    """With the remarks below it."""
    return re.search(rf"^{re.escape(line)} .*(\n    .*)*", text, flags=re.MULTILINE)[0]


# What a user who follows each cure writes in place of ROUNDING(a / b).
_REWRITES = {
    "write // in place of /": "{a} // {b}",
    "write -(-a // b) in place of ceil(a / b)": "-(-{a} // {b})",
    'write torch.div(a, b, rounding_mode="trunc") in place of a / b': (
        'torch.div({a}, {b}, rounding_mode="trunc")'
    ),
}


def rewritten(cure, a, b):
    """The expression that the cure asks for."""
    advice = cure.partition("; ")[0]
    (form,) = [form for start, form in _REWRITES.items() if advice.startswith(start)]
    if "in int64" in advice:
        a, b = (f"torch.as_tensor({n}).long()" for n in (a, b))
    return form.format(a=a, b=f"int({b})" if "as an int" in advice else b)
