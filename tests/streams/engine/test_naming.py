from models.bundle import Bundle
from schemas.read.reader import Reader
from schemas.records.outputs.names import Names
from schemas.settings.site import Site
from streams.engine.engine import Engine
from streams.engine.folding import follow
from streams.engine.intake import entries_of
from streams.engine.publishing import Batch
from streams.engine.state import Tick
from tests.messages import Patient

ANN = Patient()
NAMED = Names(ANN.key, "Quillfeather, Odile", "1941-03-14")


class Naming:
    def __init__(self):
        self.engine, self.reader, self.applied = Engine(Site(), Bundle()), Reader(Site()), 0

    def after(self, *messages):
        return self.apply(
            [one for read in map(self.reader.read, messages) for one in entries_of(read, read.known_at)[0]]
        )

    def apply(self, entries):
        def apply_one(entry):
            self.applied += 1
            self.engine.apply(entry, (self.applied, 0), batch)

        follow(entries, batch := Batch(), apply_one)
        return batch.names


def test_names_go_out_once_a_stay_and_after_each_correction_or_merge():
    told = Naming()
    assert told.after(ANN.adt("A04", -50, f2="O", f19="C1")) == []
    assert told.after(ANN.admit()) == [NAMED]
    assert told.after(ANN.morse(80, 1), ANN.adt("A02", 2, f3="5E^1"), ANN.discharge(3)) == []
    assert told.after(Patient(visit="V2").admit(10)) == [NAMED]
    corrected = ANN.adt("A31", 11).replace(b"Odile", b"Odette")
    assert [one.name for one in told.after(corrected)] == ["Quillfeather, Odette"]
    assert told.after(Patient("550123").merge_into(ANN, 12))[-1].other_numbers == ("ELM|550123",)


def test_a_patient_who_was_in_a_bed_before_the_upgrade_is_named_at_the_next_score():
    told = Naming()
    told.after(ANN.admit())
    told.engine.states[ANN.key].published.named_in = ""
    assert told.apply([Tick(ANN.time(48))]) == [NAMED]
