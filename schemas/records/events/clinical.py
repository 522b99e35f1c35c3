"""What is charted about a patient."""

from typing import Annotated, Literal

from msgspec import Meta

from schemas.records.events.fact import Fact, UnreadKind
from schemas.records.sent import Sent, Time


class Diagnosis(Fact, kw_only=True, tag="diagnosis"):
    code: str
    system: str = "icd10"
    groups: tuple[str, ...] = ()
    resolved: bool = False
    resolved_at: Time | None = None
    listed: Annotated[bool, Meta(description="It counts only while it is in the stay's latest list.")] = False
    sent: Sent | None = None
    unread: Annotated[bool, Meta(description="Neither its code nor its label is known.")] = False
    flagged: Annotated[bool, Meta(description="This version came with a present-on-admission flag.")] = False
    final: Annotated[bool, Meta(description="It is from final coding, whose flag may come later.")] = False


class Procedure(Fact, kw_only=True, tag="procedure"):
    code: str
    system: str = ""


class Medication(Fact, kw_only=True, tag="medication"):
    """An order, a dose, or the stop of the order that `order` names."""

    status: Literal["ordered", "given", "stopped"] = "ordered"
    drug: str = ""
    classes: tuple[str, ...] = ()
    order: str = ""
    filler: Annotated[str, Meta(description="The pharmacy's own number for the order.")] = ""
    ends_at: Time | None = None
    changed_at: Annotated[Time | None, Meta(description="When this version of an order or a stop was made.")] = None
    once: Annotated[bool, Meta(description="An order for a single dose, which lasts as long as a dose does.")] = False
    over: Annotated[bool, Meta(description="The order has been completed or stopped.")] = False
    running: Annotated[bool, Meta(description="A dose, such as an infusion, that is still being given.")] = False
    as_needed: Annotated[bool, Meta(description="An order that counts only once a dose has been given.")] = False
    from_home: Annotated[bool, Meta(description="The patient took it before the stay, so it is not new.")] = False
    route: Annotated[Literal["", "oral", "injected", "local"], Meta(description="Local is skin, eye or ear.")] = ""
    amount: Annotated[float, Meta(ge=0, description="One dose, in `unit`. Zero is not known.")] = 0.0
    unit: Annotated[Literal["", "mg", "label"], Meta(description="With label, it is the product's strength.")] = ""
    per_day: Annotated[float, Meta(ge=0, description="How many doses a day are ordered. Zero is not known.")] = 0.0
    sent: Sent | None = None
    unread: Literal["", "unknown_name", "no_name"] = ""
    awaits: Annotated[bool, Meta(description="It refers to a Medication that has not arrived.")] = False


class Observation(Fact, kw_only=True, tag="observation"):
    measure: str
    value: float = 0.0
    region: Annotated[str, Meta(description="Of a bone scan: hip, forearm or spine.")] = ""
    note: Annotated[str, Meta(description="The report it was read from. It counts while `digest` is current.")] = ""
    digest: str = ""
    sent: Sent | None = None


class SignalValue(Fact, kw_only=True, tag="signal_value"):
    """A result under the sender's own code. It is read only if a model asks for it."""

    signal: str
    value: float = 0.0
    label: Annotated[str, Meta(description="Only training and a profile read it.")] = ""


class Doubt(Fact, kw_only=True, tag="doubt"):
    """A part of a message could not be used as it stood. `id` says which, in words."""

    kind: UnreadKind
