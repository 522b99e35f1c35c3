"""JSON log lines that hold no patient data, at any level and in any crash."""

import logging
import sys
import threading
import traceback
from datetime import UTC, datetime

import orjson

from models.notes.reading import ModelUnavailable
from schemas.errors import UserError

OWN = ("streams", "models", "schemas")
FAUST_SUBCLASSES = "streams.kafka.faust_internals"
CLIENTS = ("aiokafka", "kafka")
STANDARD_FIELDS = frozenset(vars(logging.makeLogRecord({}))) | {"message"}


class _Formatter(logging.Formatter):
    """Another library's arguments, and most exceptions' messages, can quote a payload, so they are left out."""

    def __init__(self, role: str) -> None:
        super().__init__()
        self.role = role

    def format(self, record: logging.LogRecord) -> str:
        package = record.name.partition(".")[0]
        package = "faust" if record.name == FAUST_SUBCLASSES else package
        trusted = package in OWN or package in CLIENTS
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "role": self.role,
            "logger": record.name,
            "message": record.getMessage() if trusted else str(record.msg).partition("\n")[0],
        }
        if package in OWN:
            line |= {name: value for name, value in vars(record).items() if name not in STANDARD_FIELDS}
        if record.exc_info and (error := record.exc_info[1]):
            safe = isinstance(error, UserError | ModelUnavailable) or type(error).__module__.startswith(CLIENTS)
            line["error"] = f"{type(error).__name__}: {error}" if safe else type(error).__name__
            frames = traceback.extract_tb(error.__traceback__)
            line["traceback"] = " > ".join(f"{frame.filename.rpartition('/')[2]}:{frame.lineno}" for frame in frames)
        return orjson.dumps(line, default=str).decode()


def start_logging(role: str, level: str) -> None:
    """`level` applies to Fallwatch's own lines. Below warnings, other libraries log whole records."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(role))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    for package in OWN:
        logging.getLogger(package).setLevel(level.upper())
    logging.getLogger(FAUST_SUBCLASSES).setLevel(logging.WARNING)
    log = logging.getLogger(__name__)
    sys.excepthook = lambda *info: log.critical("crashed", exc_info=info)
    threading.excepthook = lambda crash: log.critical("a thread crashed", exc_info=crash.exc_value)
