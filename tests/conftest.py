import os
import tempfile

from hypothesis import settings

# Inductor's disk cache would serve code that an earlier state of the sources compiled.
_inductor_cache = tempfile.TemporaryDirectory(prefix="torch_divv3_inductor_")
os.environ["TORCHINDUCTOR_CACHE_DIR"] = _inductor_cache.name

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")


def pytest_unconfigure():
    _inductor_cache.cleanup()
