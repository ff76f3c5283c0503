"""Our arithmetic in Inductor's generated code.

Importing these modules changes nothing: hooks.py does, when _tracing/compile.py asks it to. They
take Inductor's private interfaces as they are imported, so a release that lacks one fails first.
"""
