"""The folder that the command puts on the PYTHONPATH of a program, for its sitecustomize."""
