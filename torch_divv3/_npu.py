"""Loads the Ascend library."""
