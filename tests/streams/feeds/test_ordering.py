from contextlib import closing
from datetime import timedelta

import pytest

from schemas.records.events import UNDATED, Procedure
from streams.feeds import ordering


@pytest.mark.parametrize("held_bytes", [2 * ordering.FACT_BYTES, ordering.HELD_BYTES])
def test_facts_come_out_by_time_and_then_as_they_were_added_whether_or_not_they_fit_in_memory(held_bytes, monkeypatch):
    monkeypatch.setattr(ordering, "HELD_BYTES", held_bytes)
    with closing(ordering.Ordering()) as facts:
        for name, day in zip("abcdefg", (3, 1, 2, 1, 3, 0, 1), strict=True):
            at = UNDATED + timedelta(days=day)
            facts.add(at, [Procedure(patient="ELM|1", id=name, at=at, known_at=at, code="")])
        assert "".join(fact.id for at, [fact] in facts if at == fact.at) == "fbdgcae"
