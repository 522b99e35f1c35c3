"""What the process that tests/forking.py forks from has imported. Nothing here may start a thread."""

import gc
import inspect
from importlib import import_module

from streams.runtime.processes import end_with_parent

MODULES = (
    "models.notes.detector",
    "models.notes.network",
    "streams.cli",
    "streams.admin.status",
    "streams.kafka.heartbeats",
    "streams.offline.replay",
    "streams.runtime.bundles",
    "streams.runtime.endpoint",
    "streams.runtime.logs",
    "streams.runtime.supervisor",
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
inspect.getmodule(inspect.currentframe())  # Faust asks too, and the first answer goes through every module
gc.freeze()
gc.enable()
