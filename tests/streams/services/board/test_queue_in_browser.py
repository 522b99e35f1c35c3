"""The review queue and a fall's corrections in headless Chromium, on a desk screen and a phone."""

import pytest
from playwright.sync_api import expect

from tests.messages import Patient
from tests.streams.services.board.test_browser import browser, pytestmark  # noqa: F401

SCREENS = {"desk": {"width": 1400, "height": 900}, "phone": {"width": 375, "height": 700}}
PATIENTS = [Patient(f"70010{n}", visit=f"V{n}") for n in range(7)]
PLACES = "[...document.querySelectorAll('.verdict')].slice(0, 6).map(form => form.getBoundingClientRect().y)"


@pytest.fixture(params=SCREENS)
def page(request, browser, ward):  # noqa: F811
    with browser.new_context(
        base_url=f"http://127.0.0.1:{ward.board.port}", viewport=SCREENS[request.param]
    ) as context:
        yield context.new_page()


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_no_card_moves_under_the_pointer_and_a_double_click_decides_one_fall(ward, page, tmp_path):
    notes = [one.note("Found on the floor beside the bed.", 2 + n / 10, f"D{n}") for n, one in enumerate(PATIENTS)]
    ward.feed(*(one.admit() for one in PATIENTS), *notes[:6], until=2.55)
    page.goto("/review")
    cards = page.locator(".case")
    expect(cards.nth(3)).to_contain_text("Note D3, written Mon 2 Mar, 10:18")
    dismiss = cards.nth(3).get_by_role("button", name="Dismiss")
    dismiss.hover()
    places = page.evaluate(PLACES)

    ward.post(ward.falls[0], "verdict", verdict="confirm")
    ward.feed(notes[6], PATIENTS[1].report_fall(2.1, sent=2.7), until=3)
    expect(cards).to_have_count(7)
    expect(cards.nth(0)).to_contain_text("Confirmed by local")
    expect(cards.nth(1)).to_contain_text("No longer in the queue")
    assert page.evaluate(PLACES) == places

    dismiss.dblclick()
    expect(cards.nth(3)).to_contain_text("Dismissed by local")
    assert page.evaluate(PLACES) == places
    assert ward.statuses == ["confirmed", "reported", "suspected", "dismissed", "suspected", "suspected", "suspected"]
    assert fits(page)
    page.screenshot(path=tmp_path / "queue.png")

    ward.is_scoring = False
    ward.post(ward.falls[4], "verdict", verdict="confirm")
    cards.nth(4).get_by_role("button", name="Dismiss").click()
    expect(page.locator("dialog")).to_contain_text("local confirmed this fall")


def test_a_reviewer_links_corrects_dismisses_and_restores(ward, page, tmp_path):
    one = PATIENTS[0]
    notes = one.note("Found on the floor at 1000.", 2.5), one.note("Patient fell in the bathroom at 0600.", 23, "D2")
    ward.feed(one.admit(), notes[0], one.report_fall(6), notes[1], until=24)
    page.goto("/review")
    page.get_by_role("button", name="Dismiss").last.click()
    expect(page.locator(".outcome").last).to_contain_text("Dismissed")
    page.get_by_role("link", name="link them").click()
    page.get_by_label("Reported fall").check()
    page.get_by_role("button", name="Link as one fall").click()
    expect(page.locator("#fall h2")).to_have_text("Reported fall")
    page.get_by_label("When it happened").fill("2026-03-02T10:05")
    page.get_by_label("Harm").first.select_option("minor")
    ward.feed(until=25)
    expect(page.locator("#top time")).to_have_text("09:00")  # what was entered outlasts the update
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#fall")).to_contain_text("10:05")
    assert (ward.statuses, ward.falls[0]["harm"], fits(page)) == (["reported", "dismissed"], "minor", True)
    page.screenshot(path=tmp_path / "huddle.png", full_page=True)

    page.goto("/falls")
    page.get_by_label("Ward").select_option("4W")
    page.get_by_label("Kind").select_option("dismissed")
    page.get_by_role("button", name="Show").click()
    expect(page.locator("h1")).to_contain_text("Dismissed findings")
    assert fits(page)
    page.screenshot(path=tmp_path / "dismissed.png")
    page.get_by_role("button", name="Restore").click()
    expect(page.locator("#fall h2")).to_have_text("Suspected fall")
