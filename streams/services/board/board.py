"""What every request has to hand, and how a page is rendered."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime, tzinfo
from functools import partial
from typing import Any
from urllib.parse import quote

import jinja2
import msgspec
from aiohttp import web

from models.bundle import Bundle
from models.multifactorial import PARTS
from models.patient.checks import POST_FALL_CHECKS
from models.patient.fall_entries import CHECK_NAMES
from schemas.records.outputs import Fall, digest
from schemas.records.outputs.risks import validated_risk
from schemas.settings.site import Site
from schemas.write.care_plan import STATES
from streams.services.board import care, charts, huddle, needs, review, ward, wording
from streams.services.board.access import Gate
from streams.services.board.audit import Audit
from streams.services.board.database import stay_token
from streams.services.board.health import Health
from streams.services.board.history import FALLS, History
from streams.services.board.rights import ALL_RIGHTS, Rights, rights_of


def ward_url(name: str) -> str:
    return f"/wards/{quote(name, safe='')}"


def patient_url(patient: str, stay: str | None) -> str:
    return f"/stays/{stay_token(patient, stay)}"


@dataclass
class Board:
    site: Site
    bundle: Bundle
    history: History
    health: Health
    gate: Gate
    audit: Audit
    clock: Callable[[], datetime] = field(default=lambda: datetime.now(UTC))
    sent: review.SentDecisions = field(default_factory=review.SentDecisions)
    _run: str = field(default_factory=lambda: secrets.token_hex(4))
    _templates: dict[str, jinja2.Environment] = field(default_factory=dict)

    def rights(self, request: web.Request) -> Rights:
        """At a site with no roles, everyone who is admitted has every right."""
        roles = self.site.board.roles
        return rights_of(self.gate.groups(request), roles, self.history.wards_at) if roles else ALL_RIGHTS

    def facility_of(self, fall: Fall) -> str | None:
        stay = self.history.stay(stay_token(fall.patient, fall.stay)) if self.site.facilities else None
        return stay.facility if stay else None

    def zone_of(self, fall: Fall) -> tzinfo:
        return self.site.at(self.facility_of(fall)).zone

    def trouble(self) -> str:
        found = self.health.trouble(self.history.last_written("risk"), self.clock().timestamp(), self.site)
        return found or ("The hospital's messages have stopped arriving." if self.history.is_feed_silent() else "")

    def check_fresh(self, request: web.Request, scope: str) -> None:
        """An open page asks a few times a second, and is rendered again only once what it shows may have changed."""
        state = self._run, self.history.version(scope), self.history.version(FALLS), f"{self.clock():%d%H%M}"
        request[ETAG] = f'"{hash((*state, request[USER], request[RIGHTS], self.trouble(), self.health.stopped)):x}"'
        # A proxy that compresses a page marks its tag as weak.
        if request.headers.get("If-None-Match", "").removeprefix("W/") == request[ETAG]:
            raise web.HTTPNotModified

    def page(
        self, request: web.Request, template: str, status: int = 200, facility: str | None = None, **values: Any
    ) -> web.Response:
        """A page about one facility has that facility's times and words."""
        facility = facility if facility and facility in self.site.facilities else ""
        if facility not in self._templates:
            self._templates[facility] = self._templates_for(self.site.at(facility))
        rights = request[RIGHTS]
        frame = {
            "may": rights.may,
            "may_review": lambda fall: rights.wards("review").has_any(self.history.wards_of(fall)),
            "wards_for": rights.wards,
            "path": request.path,
            "by_bed": request.query.get("order") == "bed",
            "user": request[USER] if self.site.board.user_header else None,
            "sent": "sent" in request.query,
            "etag": request.get(ETAG),
            "trouble": self.trouble(),
            "awaiting_review": sum(map(rights.wards("review").has_any, self.history.awaiting_review())),
            "now": self.clock(),
        }
        html = self._templates[facility].get_template(f"{template}.html").render(frame | values)
        headers = {"ETag": request[ETAG]} if ETAG in request else {}
        return web.Response(text=html, content_type="text/html", status=status, headers=headers)

    def _when(self, at: datetime, about: Fall | None = None, *, site: Site) -> str:
        """A fall is given in its own facility's time, with the zone's name if that is not the page's."""
        zone = self.zone_of(about) if about else site.zone
        local = at.astimezone(zone)
        return f"{local:%a %-d %b, %H:%M}" + ("" if zone == site.zone else f" {local:%Z}")

    def _fell(self, fall: Fall, *, site: Site) -> str:
        """Say when a fall happened, or give the days of its stay if that is all that is known."""
        if not fall.between:
            return self._when(fall.at, fall, site=site)
        first, last = (at.astimezone(self.site.at(fall.facility).zone) for at in fall.between)
        return f"Time not known ({first:%-d %b} to {last:%-d %b})"

    def _templates_for(self, site: Site) -> jinja2.Environment:
        templates = jinja2.Environment(
            loader=jinja2.PackageLoader(__package__),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            auto_reload=False,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        zone = site.zone
        templates.globals |= {"site": site, "names_of": self.history.names, "control_axes": charts.control_axes}
        templates.globals |= {"assessment_parts": PARTS, "post_fall_checks": POST_FALL_CHECKS}
        templates.globals |= {"care_states": STATES, "check_names": CHECK_NAMES, "prompts": huddle.PROMPTS}
        templates.tests["about_injury"] = lambda name: wording.is_about_injury(name, self.site)
        templates.filters |= {
            "label": partial(wording.label, site=site),
            "care_items": partial(care.items_of, site=site),
            "delay": huddle.delay_of,
            "unchecked": huddle.unchecked,
            "digest": digest,
            "check": needs.check_label,
            "person": wording.person,
            "record_number": wording.record_number,
            "born": wording.born,
            "ending": wording.ending,
            "percent": wording.percent,
            "duration": wording.duration,
            "scales": partial(wording.charted_scales, site=self.site),
            "chance": lambda risk: validated_risk(msgspec.to_builtins(risk)),
            "deciding": ward.deciding_factors,
            "marked": review.marked,
            "accounts": review.accounts_of,
            "token": review.token_of,
            "standing": review.standing_of,
            "typed_time": lambda at: f"{at.astimezone(zone):%Y-%m-%dT%H:%M}",
            "month": charts.month_name,
            "ward_url": ward_url,
            "number": lambda value: f"{value:g}",
            "whole": lambda value: f"{value:,.0f}",
            "clock": lambda at: f"{at.astimezone(zone):%H:%M}",
            "when": partial(self._when, site=site),
            "fell": partial(self._fell, site=site),
            "dated": lambda at: f"{at.astimezone(zone):%a %-d %b %Y, %H:%M %Z}",
            "ago": lambda at: f"{wording.duration((self.clock() - at).total_seconds())} ago",
        }
        return templates


BOARD = web.AppKey("board", Board)
USER = web.RequestKey("user", str)
RIGHTS = web.RequestKey("rights", Rights)
ETAG = web.RequestKey("etag", str)
