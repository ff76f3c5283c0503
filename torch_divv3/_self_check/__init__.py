"""What `python -m torch_divv3` checks and times."""
