"""What an EHR sends, and the discovery document that tells it what to send. Unknown fields are passed over."""

from datetime import datetime
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct

from schemas.limits import FIELD_CHARACTERS

Json = dict[str, Any]
Name = Annotated[str, Meta(min_length=1, max_length=FIELD_CHARACTERS)]
T = TypeVar("T")

LISTED = 200
"""A call may have this many draft orders, selections or items of feedback."""
HOOKS = {f"fallwatch-{hook}": hook for hook in ("patient-view", "order-select", "order-sign")}
"""Each service's id gives its hook."""
ORDER_CHECK = (
    "Warns of a sedative that would raise this inpatient's danger of falling, or an anticoagulant after a fall."
)
DESCRIPTIONS = {
    "patient-view": (
        "Falls: this patient",
        "Says why an inpatient needs attention for falls, and what is outstanding.",
    ),
    "order-select": ("Falls: on choosing an order", ORDER_CHECK),
    "order-sign": ("Falls: on signing orders", ORDER_CHECK),
}
PREFETCH = {"patient": "Patient/{{context.patientId}}", "encounter": "Encounter/{{context.encounterId}}"}
REQUIREMENTS = "Send FHIR R4, and prefetch the Patient with its record number. Nothing is fetched from the FHIR server."


class Refusal(Exception):
    """The call is answered with this status. The reason quotes nothing that was sent."""

    def __init__(self, status: int, reason: str) -> None:
        super().__init__(reason)
        self.status = status


class Entry(Struct, rename="camel"):
    full_url: str = ""
    resource: Json = {}


class Drafts(Struct, rename="camel"):
    resource_type: Literal["Bundle"]
    entry: Annotated[list[Entry], Meta(max_length=LISTED)] = []


class HookContext(Struct, rename="camel"):
    user_id: Name
    patient_id: Name
    draft_orders: Drafts | None = None
    selections: Annotated[list[str], Meta(max_length=LISTED)] | None = None


class Call(Struct, rename="camel"):
    hook: Name
    hook_instance: Name
    context: HookContext
    fhir_server: str | None = None
    prefetch: dict[str, Any] | None = None

    def prefetched(self, key: str, kind: str) -> Json | None:
        """Return the resource, which some clients wrap in the Bundle of a search."""
        found = (self.prefetch or {}).get(key)
        if isinstance(found, dict) and isinstance(entries := found.get("entry"), list) and len(entries) == 1:
            found = entries[0].get("resource") if isinstance(entries[0], dict) else None
        return found if isinstance(found, dict) and found.get("resourceType") == kind else None


class Coding(Struct):
    code: str | None = None
    system: str | None = None


class Override(Struct):
    """The user's comment is not read, since it may name the patient."""

    reason: Coding | None = None


class Answer(Struct, rename="camel"):
    card: Name
    outcome: Literal["accepted", "overridden"]
    outcome_timestamp: datetime
    override_reason: Override | None = None


class Feedback(Struct):
    feedback: Annotated[list[Answer], Meta(max_length=LISTED)]


def discovery() -> Json:
    return {
        "services": [
            {
                "id": name,
                "hook": hook,
                "title": DESCRIPTIONS[hook][0],
                "description": DESCRIPTIONS[hook][1],
                "prefetch": PREFETCH,
                "usageRequirements": REQUIREMENTS,
            }
            for name, hook in HOOKS.items()
        ]
    }


def read_call(body: bytes, hook: str) -> Call:
    call = read_body(body, Call)
    if call.hook != hook:
        raise Refusal(400, f"This service takes the {hook} hook.")
    if hook != "patient-view" and call.context.draft_orders is None:
        raise Refusal(400, "context.draftOrders is missing.")
    if hook == "order-select" and call.context.selections is None:
        raise Refusal(400, "context.selections is missing.")
    return call


def read_body(body: bytes, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(body, type=kind)
    except msgspec.ValidationError as error:
        cause, at, place = str(error).rpartition(" - at ")
        if not str(error).startswith(("Expected `", "Object missing")):  # the other messages quote the value
            cause, place = "A value is not allowed", place if at else ""
        raise Refusal(400, f"The body does not fit CDS Hooks. {cause}{at}{place}.") from None
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        raise Refusal(400, "The body is not JSON in UTF-8, or is nested too deeply.") from None
