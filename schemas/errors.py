"""The base of the errors that a user can act on, and those that several commands share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

NOTHING_READ = (
    "Nothing could be read: the input holds no HL7 v2, FHIR JSON or Fallwatch event. "
    "A warehouse's tables are read only where a query in the site file's [tables] names them: "
    "see docs/reference/tables.md."
)


class UserError(Exception):
    """Its message names the cause and the remedy, and holds no patient data. Commands print it with no traceback."""


@contextmanager
def writing(out: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UserError(f"{out} cannot be written: {error.strerror}. Give --out a folder that can.") from None
