"""Ends each xdist worker without taking its interpreter apart, which would cost seconds once torch is imported.

pyproject.toml loads this before anything else, so that every other exit handler has run by then.
"""

import atexit
import os

if "PYTEST_XDIST_WORKER" in os.environ:
    atexit.register(os._exit, 0)
