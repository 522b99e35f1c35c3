"""Says whether a feed carries what a bundle's models need, under the codes and units that they were trained on."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Literal

from msgspec import Struct

from models.bundle import Needs
from models.features.needs import DIAGNOSES, DRUGS, input_label
from schemas.meaning.codebook import Codebook
from schemas.records.events import Diagnosis, Medication, Observation, SignalValue
from schemas.records.sent import Coding
from schemas.records.signals import Signal, question_of, signal_named
from schemas.settings.measures import MORSE_ITEMS
from schemas.settings.site import Site
from streams.feeds.clock import Received
from streams.offline.profile.counts import Counts

Status = Literal["carried", "partly", "other_form", "other_code", "mapped", "absent"]
MOSTLY = 0.95
"""An input is carried only in part if less than this share of its code's values are in the form that is needed."""
FORMS_SHOWN = 3


class ModelInput(Struct):
    name: str
    """This is a label, and for a signal its code, system and unit too."""
    weight: float
    """This is the largest share of any model's weight that it has."""
    values: int
    status: Status
    detail: str = ""


class ModelInputs:
    """Counts the models' inputs in messages that were read with every form of the bundle's signals."""

    def __init__(self, needs: Needs, site: Site) -> None:
        self._needs, self._site = needs, site
        self._counts = Counts()
        self._labels = {signal.label.casefold() for signal in needs.signals if signal.label}

    def counted(self, messages: Iterable[Received]) -> Iterator[Received]:
        """Yield the messages without their signals, which the rest of a profile has no use for."""
        for message in messages:
            parsed = message.parsed
            for fact in (fact for fact in parsed.facts if not fact.withdrawn):
                if type(fact) is SignalValue:
                    self._counts.add("signals", fact.signal)
                elif type(fact) is Observation:
                    for measure in (fact.measure, "morse") if fact.measure in MORSE_ITEMS else (fact.measure,):
                        self._counts.add("read", measure)
                elif type(fact) is Diagnosis or (type(fact) is Medication and fact.classes):
                    self._counts.add("read", DIAGNOSES if type(fact) is Diagnosis else DRUGS)
            for table, code, label in parsed.unmapped:
                if table == "observations" and label.casefold() in self._labels:
                    self._counts.add("labels", label.casefold(), code)
            parsed.facts = [fact for fact in parsed.facts if type(fact) is not SignalValue]
            yield message

    def found(self) -> list[ModelInput]:
        counts = {subject: dict(values) for subject, values in self._counts.commonest().items()}
        weights: dict[str, float] = {}
        for need in (need for needs in self._needs.models.values() for need in needs):
            weights[need.name] = max(need.weight, weights.get(need.name, 0))
        found = []
        for name, weight in sorted(weights.items(), key=lambda pair: -pair[1]):
            if signal := self._site.models.signals.get(name):
                found.append(ModelInput(signal.title, weight, *self._of_signal(signal, counts)))
            else:
                values = counts.get("read", {}).get((name,), 0)
                found.append(
                    ModelInput(input_label(name, self._site), weight, values, "carried" if values else "absent")
                )
        return found

    def _of_signal(self, signal: Signal, counts: dict[str, dict[tuple[str, ...], int]]) -> tuple[int, Status, str]:
        sent = {name: n for (name,), n in counts.get("signals", {}).items() if signal_named(name).code == signal.code}
        values = sum(n for name, n in sent.items() if question_of(name) == signal.name)
        others: Counter[str] = Counter()
        for name, count in sent.items():
            if question_of(name) != signal.name:
                form = signal_named(name)
                others[f"{form.system}, {form.unit or ('no unit' if form.answer is None else 'in words')}"] += count
        forms = "; ".join(f"{form} ({count:,})" for form, count in others.most_common(FORMS_SHOWN))
        answers = [one for one in self._needs.signals if one.answer and question_of(one.name) == signal.name]
        if values and (unseen := [str(one.answer) for one in answers if one.name not in sent]):
            return values, "partly", f"no answer was: {', '.join(unseen)}"
        if values:
            return (
                (values, "carried", "")
                if values >= MOSTLY * sum(sent.values())
                else (values, "partly", f"also as {forms}")
            )
        if others:
            return 0, "other_form", f"sent only as {forms}"
        measure = Codebook(self._site).measure((Coding(signal.code, signal.label),))
        if measure and (measure == "ignore" or self._site.measure_table[measure].kind != "laboratory"):
            return 0, "mapped", f"the site file now maps it to {measure}"
        codes = [code for label, code in counts.get("labels", ()) if label == signal.label.casefold()]
        if codes := [code for code in codes if code != signal.code]:
            return 0, "other_code", f"a row of that name has the code {', '.join(codes[:FORMS_SHOWN])}"
        return 0, "absent", ""
