"""The concerns that staff have raised about a stay."""

from models.patient.chart import Chart
from models.patient.stays import Stay
from schemas.records.events import UNDATED, Concern

FROM_THE_BOARD = "board/"
"""The ids of the entries that are made on the board start with this."""
REASONS_GIVEN = 5


def concerns_of(chart: Chart, stay: Stay) -> list[Concern]:
    """Each concern from the board has an id of its own, and a withdrawal there ends all that the board sent before."""
    own = [fact for fact in chart.concerns.values() if stay.is_named(fact.stay)]
    ends = [fact.known_at for fact in own if fact.withdrawn and fact.id.startswith(FROM_THE_BOARD)]
    ended_at = max(ends, default=UNDATED)
    standing = [fact for fact in own if fact.known_at > ended_at or not fact.id.startswith(FROM_THE_BOARD)]
    return sorted((fact for fact in standing if not fact.withdrawn), key=lambda fact: (fact.at, fact.reason, fact.id))


def reasons_of(concerns: list[Concern]) -> str:
    return "; ".join(list(dict.fromkeys(fact.reason for fact in concerns if fact.reason))[-REASONS_GIVEN:])
