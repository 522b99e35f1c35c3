"""The board's server on a real socket and a real SQLite file, fed with the engine's records and no broker."""

import asyncio
import html
import http.client
import json
import re
import threading
import time
from collections import defaultdict
from functools import partial
from typing import NamedTuple
from urllib.parse import urlencode

import jinja2
from aiohttp import web

from models.bundle import Bundle
from schemas.records.outputs import Fall, stamp, to_json
from schemas.settings.site import Site
from streams.engine.naming import names_of
from streams.services.board.access import Gate
from streams.services.board.audit import Audit
from streams.services.board.board import Board, patient_url
from streams.services.board.database import connect
from streams.services.board.health import Health
from streams.services.board.history import History
from streams.services.board.server import application
from streams.services.board.store import Published, Store
from tests.messages import START, Patient, Scored


def text_of(markup):
    markup = re.sub(r"</?(mark|b|a)\b[^>]*>", "", markup)
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", markup)).split())


class Reply(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: str

    @property
    def text(self):
        return text_of(self.body)

    def part(self, name):
        """The text of the element with this id, which must not hold another of its kind."""
        return text_of(re.search(rf'<(\w+)[^>]* id="{name}"[^>]*>(.*?)</\1>', self.body, re.DOTALL)[2])

    @property
    def rows(self):
        body = re.search(r"<tbody>(.*?)</tbody>", self.body, re.DOTALL)
        return [text_of(row) for row in re.findall(r"<tr.*?</tr>", body[1], re.DOTALL)] if body else []


def fetch(port, path, form=None, *, body=None, headers=None, tls=None):
    """`headers` is a list of pairs, so that one can repeat."""
    headers = list(headers or [])
    if form is not None:
        body = urlencode(form, doseq=True).encode()
        headers.append(("Content-Type", "application/x-www-form-urlencoded"))
    connect = partial(http.client.HTTPSConnection, context=tls) if tls else http.client.HTTPConnection
    connection = connect("127.0.0.1", port, timeout=60)
    try:
        connection.putrequest("GET" if body is None else "POST", path, skip_host="Host" in dict(headers))
        for name, value in [*headers, ("Content-Length", len(body or b""))]:
            connection.putheader(name, value)
        connection.endheaders(body)
        response = connection.getresponse()
        return Reply(response.status, response.headers, response.read().decode())
    finally:
        connection.close()


def page_of(patient):
    return patient_url(patient.key, patient.visit)


def noted_fall(patient, hours, evidence, status="suspected", name="f1"):
    """A record of the register, for tests that do not load the note model."""
    at = patient.time(hours)
    fall = Fall(
        fall=name,
        patient=patient.key,
        stay=patient.visit,
        ward="4W",
        at=at,
        status=status,
        evidence=(evidence,),
        as_of=at,
    )
    stamp(fall)
    return json.loads(to_json(fall))


class CompiledTemplates(jinja2.BytecodeCache):
    def __init__(self):
        self._code = {}

    def load_bytecode(self, bucket):
        bucket.code = self._code.get(bucket.key)

    def dump_bytecode(self, bucket):
        self._code[bucket.key] = bucket.code


COMPILED = defaultdict(CompiledTemplates)


class CompiledOnce(Board):
    """Compiling the templates is most of a small test. Jinja may build a site's words in, so each site has its own."""

    def _templates_for(self, site):
        templates = super()._templates_for(site)
        templates.bytecode_cache = COMPILED[repr((self.site, site))]
        return templates


class Served:
    def __init__(self, folder, site=None, bundle=None):
        self.site, self.bundle, self.now = site or Site(), bundle or Bundle(), START
        self.file, self.audit_file = folder / "board.sqlite", folder / "audit.jsonl"
        self.db = connect(self.file)
        self.store, self.history = Store(self.db, self.site), History(self.db)
        self.store.resume("topics")
        self.health = Health(heard_at=time.monotonic() + 3600, behind=False)
        gate, audit = Gate(self.site.board), Audit(self.audit_file)
        board = CompiledOnce(self.site, self.bundle, self.history, self.health, gate, audit, lambda: self.now)
        self._loop, self._runner = asyncio.new_event_loop(), web.AppRunner(application(board))
        self._thread = threading.Thread(target=self._loop.run_forever)
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._runner.setup(), self._loop).result()
        asyncio.run_coroutine_threadsafe(web.TCPSite(self._runner, "127.0.0.1", 0).start(), self._loop).result()
        self.routes = list(self._runner.app.router.routes())
        self.port = self._runner.addresses[0][1]

    def close(self):
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        self.db.close()

    def take(self, *records):
        written_at = self.now.timestamp()
        self.store.take(Published("risk", 0, n, written_at, json.dumps(one).encode()) for n, one in enumerate(records))

    def play(self, *messages, until):
        """Score the messages in time order, run the clock to `until` hours, and show the result."""
        self.now = Patient().time(until)
        ordered = sorted(messages, key=lambda raw: raw.split(b"|")[6])
        return self.show(Scored(*ordered, until=self.now, site=self.site, bundle=self.bundle))

    def show(self, scored):
        self.take(*scored.records)
        names = [to_json(names_of(state)) for state in scored.states.values() if state.published.named_in]
        self.store.take(Published("names", 0, n, self.now.timestamp(), one) for n, one in enumerate(names))
        return scored.records

    def fetch(self, path, form=None, **options):
        return fetch(self.port, path, form, **options)

    @property
    def audited(self):
        return [json.loads(line) for line in self.audit_file.read_text().splitlines()]
