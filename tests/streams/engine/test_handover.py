from itertools import count

import pytest

from models.bundle import Bundle
from schemas.read.reader import Reader
from schemas.records.outputs import Risk
from schemas.settings.site import Site
from streams.engine.engine import Engine
from streams.engine.folding import follow
from streams.engine.intake import entries_of
from streams.engine.publishing import Batch
from tests.messages import Patient


@pytest.mark.parametrize("survivor", ["700100", "700102"])
def test_a_message_that_overtakes_the_handover_publishes_nothing_from_half_a_chart(survivor):
    old, new = Patient(), Patient(mrn=survivor)
    reader, engine, batch, positions = Reader(Site()), Engine(Site(), Bundle()), Batch(), count()

    def apply(entry):
        engine.apply(entry, (next(positions), 0), batch)

    for raw in (old.admit(), old.morse(80, 1), old.merge_into(new, 2), new.adt("A02", 2.1, f3="5E^1^A")):
        parsed = reader.read(raw)
        for entry in entries_of(parsed, parsed.known_at)[0]:
            apply(entry)
    on_their_way, batch.forwards = batch.forwards, []
    follow(on_their_way, batch, apply)
    risks = [one for one in batch.outputs if isinstance(one, Risk) and one.patient == new.key]
    assert {risk.band for risk in risks} == {"high"}
    assert risks[-1].ward == "5E"
