"""What the process that tests/forking.py forks from has imported. Nothing here may start a thread."""

import gc
from importlib import import_module

from streams.runtime.processes import end_with_parent

MODULES = (
    "models.notes.detector",
    "models.notes.network",
    "streams.cli",
    "streams.offline.replay",
    "streams.services.agents.ingest",
    "streams.services.agents.notes",
    "streams.services.agents.score",
    "streams.services.board.server",
    "streams.services.deliver.service",
    "streams.services.gateway.service",
    "tests.forking",
)

end_with_parent()
gc.disable()
for name in MODULES:
    import_module(name)
gc.freeze()
gc.enable()
