"""`python -m torch_divv3 --check` and `--profile`: are a program's divisions right, and quick?

The command runs the program as a child process, and never imports torch itself: command.py,
supervisor.py and the reports. In each of the program's processes, recorder.py sees the divisions,
has their values compared, and keeps its sums in a journal, which the command reads at the end.
"""
