"""Makes the facts of a result that is read as a signal."""

from typing import Any

from schemas.meaning.signals import SECOND, WantedSignals, read_signal, row_of
from schemas.read.parsed import changed
from schemas.records.events import SignalValue
from schemas.records.sent import Coding


def signal_values(
    wanted: WantedSignals, coding: Coding, answer: str, unit: str, fields: dict[str, Any]
) -> list[SignalValue]:
    """`fields` are those of any fact. A version that gives no wanted value withdraws the one that it replaces."""
    read = () if fields["withdrawn"] else read_signal(coding, answer, unit)
    is_retraction = fields["withdrawn"] or fields["amended"]
    fields = fields | {"at": min(fields["at"], fields["known_at"]), "message": ""}
    facts = []
    for n, part in enumerate(("", SECOND)[: 2 if is_retraction else len(read)]):
        own = fields | {"id": fields["id"] + part}
        if n < len(read) and (name := wanted.kept_as(read[n][0])):
            facts.append(
                SignalValue(**own, signal=name, value=read[n][1], label=coding.label if wanted.is_every else "")
            )
        else:
            facts.append(SignalValue(**changed(own, withdrawn=True), signal=row_of(coding)[0]))
    return facts
