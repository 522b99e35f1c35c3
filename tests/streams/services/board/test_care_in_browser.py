"""Typing on the board, and printing the poster, in headless Chromium."""

import json
import re
from typing import get_args

import pytest
from playwright.sync_api import expect

from schemas.records.outputs import Plan, to_json
from schemas.settings.interventions import POSTER_CHARACTERS, Picture
from streams.kafka.client import BrokerError
from tests.messages import Patient
from tests.streams.services.board.served import page_of
from tests.streams.services.board.test_browser import browser, pytestmark  # noqa: F401

P = Patient(born="19700101")
PAGE = page_of(P)
CLIPPED = """[...document.querySelectorAll('.poster, .poster li')]
    .filter(one => one.scrollHeight > one.clientHeight).map(one => one.innerText)"""


@pytest.fixture
def page(browser):  # noqa: F811
    errors = []
    with browser.new_context(viewport={"width": 375, "height": 700}) as context:
        context.on("weberror", errors.append)
        yield context.new_page()
    assert not errors


def address(board, path):
    return f"http://127.0.0.1:{board.port}{path}"


def test_text_outlasts_an_update_a_tick_a_failed_save_and_a_colleagues_edit(ward, page, monkeypatch):
    ward.feed(P.admit(), P.morse(60, 1), until=2)
    ward.board.fetch(f"{PAGE}/plan/note", {"text": "Low bed"})
    page.goto(address(ward.board, PAGE))
    page.click("#edit-care-text summary")
    page.fill("#care-text", "Low bed, m")
    ward.feed(P.diagnose("F05", 3), until=3)
    seen = ward.scored.risk["plan"]["notes"][0]["id"]
    ward.board.fetch(f"{PAGE}/plan/note", {"text": "Low bed, sitter", "replaces": seen})
    expect(page.locator("#care .written span")).to_have_text("Low bed, sitter")
    page.keyboard.type("at")
    page.click("#in_place-low_bed")
    expect(page.locator("#in_place-low_bed")).to_have_attribute("aria-pressed", "true")

    def fail(*_):
        raise BrokerError("down")

    with monkeypatch.context() as outage:
        outage.setattr("streams.kafka.client.publish", fail)
        page.click("#care-save")
        expect(page.locator("#refusal")).to_contain_text("This was not saved")
    page.click("#refusal button")
    ward.feed(until=4)
    page.click("#care-save")
    expect(page.locator("#care .written span")).to_have_text(["Low bed, sitter", "Low bed, mat"])

    page.click("#edit-care-text summary")
    expect(page.locator("#care-text")).to_have_value("Low bed, sitter\nLow bed, mat")
    page.fill("#care-text", "Low bed, mat and sitter")
    page.click("#care-save")
    expect(page.locator("#care .written span")).to_have_text(["Low bed, mat and sitter"])
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    page.fill("#plan", "Socks")
    ward.board.fetch(f"{PAGE}/seen", {"alert": page.locator("#alerts [name=alert]").first.get_attribute("value")})
    expect(page.locator("#unsaved textarea")).to_have_value("Socks")
    page.click("#unsaved .primary")
    expect(page.locator("#care .written span")).to_have_count(2)
    expect(page.locator("#unsaved form")).to_have_count(0)


def test_two_people_answer_the_huddle_at_once_and_nothing_is_lost(ward, page):
    ward.feed(P.admit(), P.report_fall(1), until=2)
    path = f"/falls/{ward.falls[0]['fall']}"
    page.goto(address(ward.board, path))
    page.fill("#text-activity", "Going to the toilet")
    page.fill("#time-injury_check", "09:05")
    ward.board.fetch(f"{path}/huddle", {"text-activity": "Reaching", "text-cause": "Wet floor"})
    expect(page.locator("#question-cause .written span")).to_have_text("Wet floor")
    page.click("#done-injury_check")
    expect(page.locator("#check-injury_check")).to_contain_text("5 min after the fall")
    ward.feed(until=3)
    page.click("#huddle-save")
    expect(page.locator("#answers .written span")).to_have_text(["Reaching", "Going to the toilet", "Wet floor"])
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_a_late_second_click_withdraws_nothing_and_text_outlasts_a_rebuild_and_a_lost_page(ward, page):
    ward.feed(P.admit(), P.morse(60, 1), until=2)
    page.set_viewport_size({"width": 1280, "height": 800})
    page.goto(address(ward.board, PAGE))
    button = page.locator("#raise").bounding_box()
    page.click("#raise")
    expect(page.locator("#withdraw")).to_be_visible()
    assert page.locator("#raise").bounding_box() == button

    page.fill("#reason", "Pulls at lines")
    ward.board.health.behind = True
    with page.expect_response(lambda response: response.status == 503):
        ward.board.store.resume("other topics")
    expect(page.locator("#reason")).to_have_value("Pulls at lines")
    ward.board.health.behind = False
    expect(page.locator("main")).to_contain_text("no such page")
    expect(page.locator("#unsaved textarea")).to_have_value("Pulls at lines")


def test_the_poster_is_one_page_with_nothing_cut_off_however_much_the_plan_holds(serve, page):
    words = ("Words of an ordinary length, as many as will fit. " * 2)[:POSTER_CHARACTERS]
    own = {name: {"action": "Do it.", "poster": words, "picture": name} for name in get_args(Picture)}
    board = serve(interventions={f"own_{name}": row for name, row in own.items()})
    risk = board.play(P.admit(), until=1)[-1]
    names = list(board.site.intervention_table)
    for to_do in (names[-5:], names[-12:], names[: -len(own)], names[::-1]):
        board.take(risk | {"plan": json.loads(to_json(Plan(to_do=tuple(to_do))))})
        page.goto(address(board, f"{PAGE}/poster"))
        page.emulate_media(media="print")
        assert page.evaluate(CLIPPED) == []
        assert page.locator(".picture:not(:has(*))").count() == 0
        assert ("ask your nurse" in page.inner_text("#poster")) == (len(to_do) == len(names))
    expect(page.locator("#poster .identifiers")).to_contain_text("Record 700101")
    for paper in ("A4", "Letter"):
        assert len(re.findall(rb"/Type /Page\b", page.pdf(format=paper))) == 1
