"""Our arithmetic in Inductor's generated code.

A module here that is built on Inductor's private interfaces takes them as it is imported, so that a
release that lacks one fails before anything is registered. _tracing/compile.py imports them.
"""
