"""Races torch_divv3 against its peers. Run `python -m benchmarks --help`."""
