"""Finds the position that each blood pressure was taken in, from the rows that were charted with it."""

from collections import defaultdict

from schemas.codes.row_names import position_in, position_named
from schemas.meaning.codebook import Question
from schemas.read.hl7.er7 import Segment


def positions_of(obr: Segment, rows: list[tuple[Segment, Question]]) -> dict[int, str]:
    """Return the position of each pressure by its place in the rows. Failing a row, the panel's name may give it."""
    of_panel = position_named(obr.concept(4))
    if not of_panel and not [row for row, question in rows if question.is_position]:
        return {}
    by_time, by_sub_id = defaultdict(list), defaultdict(list)
    for place, (row, question) in enumerate(rows):
        if question.is_position or question.pressure_side is not None:
            entry = place, position_in(row.parts(5)) if question.is_position else None
            by_time[row.raw(14)].append(entry)
            by_sub_id[row.raw(14), row.raw(4)].append(entry)
    found: dict[int, str] = {}
    for column in (*by_time.values(), *by_sub_id.values()):
        found |= _spread(column)
    return {place: found.get(place, of_panel) for column in by_time.values() for place, _ in column}


def _spread(column: list[tuple[int, str | None]]) -> dict[int, str]:
    """Give each pressure the position before it if the column starts with one, and otherwise the one after it."""
    ordered = column if column[0][1] is not None else column[::-1]
    current = next((position for _, position in ordered if position is not None), None)
    found = {}
    for place, position in ordered:
        if position is not None:
            current = position
        elif current is not None:
            found[place] = current
    return found
