"""The site file's [tables], whose SQL says how a warehouse's own tables give facts.

docs/reference/tables.md describes each key.
"""

from typing import Annotated

from pydantic import BeforeValidator, Field

from schemas.settings.hospitals import ZoneName
from schemas.settings.incidents import DateOrder, Encoding
from schemas.settings.section import Section

Queries = Annotated[list[str], BeforeValidator(lambda given: [given] if isinstance(given, str) else given)]


class Tables(Section):
    authority: str = ""
    record_number_digits: Annotated[int, Field(ge=0, le=40)] = 0
    date_order: DateOrder | None = None
    timezone: ZoneName | None = None
    encoding: Encoding | None = None
    delay_hours: Annotated[float, Field(ge=0, le=720)] = 4
    memory_mb: Annotated[int, Field(ge=256)] = 1024
    simulated: bool = False
    views: dict[str, str] = {}
    patients: Queries = []
    stays: Queries = []
    moves: Queries = []
    observations: Queries = []
    orders: Queries = []
    doses: Queries = []
    diagnoses: Queries = []
    procedures: Queries = []
    notes: Queries = []
    falls: Queries = []
