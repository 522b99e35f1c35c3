"""What happens to a stay."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from schemas.records.events.fact import Fact
from schemas.records.sent import Time, Visit

Setting = Literal["inpatient", "emergency", "outpatient"]
Service = Literal[
    "general_medicine",
    "geriatrics",
    "neurosurgery",
    "orthopaedics",
    "palliative",
    "psychiatry",
    "psychogeriatrics",
    "rehabilitation",
    "spinal",
    "surgery",
    "other",
]
Source = Literal[
    "emergency", "transfer", "outpatient", "practitioner", "care_home", "community", "readmission", "other"
]


class Place(Struct, frozen=True, gc=False, omit_defaults=True):
    at: Time
    ward: str
    bed: str
    facility: str = ""


class Movement(Fact, kw_only=True):
    """Something that happened to a stay, with the stay's details as they then stood."""

    recorded_at: Time | None = None
    setting: Setting | None = None
    facility: str | None = None
    ward: str | None = None
    bed: str | None = None
    service: Service | Literal[""] | None = None
    source: Source | Literal[""] | None = None
    admitted_at: Time | None = None
    discharged_at: Time | None = None
    dates_only: Annotated[
        tuple[Literal["admitted_at", "discharged_at"], ...],
        Meta(description="Which are the start and end of a day, and so replace no exact time within that day."),
    ] = ()
    alias: Annotated[str, Meta(description="Another name of the stay: its account or its FHIR Encounter.")] = ""
    visit: Visit | None = None
    unread_class: Annotated[str, Meta(description="The patient class, if no table says what it means.")] = ""
    died: Annotated[bool | None, Meta(description="With a discharge, whether its disposition is a death.")] = None


class Admission(Movement, kw_only=True, tag="admission"):
    places: Annotated[tuple[Place, ...], Meta(description="The beds so far, where the source lists them all.")] = ()
    part_of: Annotated[str, Meta(description="The number or alias of the stay that this is one part of.")] = ""
    emergency_until: Annotated[Time | None, Meta(description="When its emergency part ended.")] = None
    unread_ward: Annotated[str, Meta(description="A Location that it refers to, and that has not arrived.")] = ""


class Transfer(Movement, kw_only=True, tag="transfer"):
    pass


class Discharge(Movement, kw_only=True, tag="discharge"):
    pass


class Leave(Movement, kw_only=True, tag="leave"):
    pass


class Return(Movement, kw_only=True, tag="return"):
    pass


class StayUpdate(Movement, kw_only=True, tag="stay_update"):
    pass


class Cancellation(Movement, kw_only=True, tag="cancellation"):
    cancels: Literal["admission", "transfer", "discharge", "leave", "return"]
    cancels_at: Annotated[Time | None, Meta(description="When the transfer, leave or return happened.")] = None


class Renumbering(Movement, kw_only=True, tag="renumbering"):
    """The stay `replaces` is now known as `stay`."""

    replaces: str


class Reassignment(Fact, kw_only=True, tag="reassignment"):
    """The stay that `id` names, by its number or its alias, belongs to the patient `to`."""

    to: str
    becomes: Annotated[str, Meta(description="Its number under that patient, if that is another.")] = ""
