"""Our lowering logs each error that made it give up fusion."""

import contextlib
import logging


@contextlib.contextmanager
def recording_failed_fusions():
    messages, log, handler = [], logging.getLogger("torch_divv3"), logging.Handler()
    handler.emit = lambda record: messages.append(record.getMessage())
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        yield messages
    finally:
        log.removeHandler(handler)
