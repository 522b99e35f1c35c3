"""A nurse's round on a small phone, in headless Chromium."""

import pytest
from playwright.sync_api import expect

from streams.services.board.store import Published
from tests.messages import Patient
from tests.streams.services.board.served import noted_fall, page_of
from tests.streams.services.board.test_browser import browser, pytestmark  # noqa: F401

ANN, BEA = Patient("700101"), Patient("0000000000000880202", visit="V0000000000000000000002")
WARD = "Rehabilitation_and_Older_Persons_North"
CUT_OFF = """[...document.querySelectorAll("body *")]
    .filter(one => one.getBoundingClientRect().right > innerWidth + 1 || one.getBoundingClientRect().left < -1)
    .map(one => one.outerHTML.slice(0, 80)).slice(0, 3)"""


@pytest.fixture
def phone(browser, ward):  # noqa: F811
    long_name = b"Wolfeschlegelsteinhausenbergerdorff-Featherstonehaugh^Hubertina"
    messages = [BEA.admit(f3=f"{WARD}^Sideroom12^Window"), BEA.morse(80, 1), BEA.report_fall(2)]
    messages = [message.replace(b"Quillfeather^Odile", long_name) for message in messages]
    ward.feed(ANN.admit(f3=f"{WARD}^2"), *messages, ANN.diagnose("F05", 1).replace(b"4W^12^A", b""), until=3)
    ward.board.take(noted_fall(BEA, 2.5, "Found on the floor.") | {"ward": WARD})
    origin, size = f"http://127.0.0.1:{ward.board.port}", {"width": 360, "height": 740}
    with browser.new_context(base_url=origin, viewport=size, has_touch=True) as context:
        context.set_default_timeout(30_000)
        yield context.new_page()


def test_nothing_is_cut_off_actions_come_first_and_a_whole_row_can_be_tapped(ward, phone):
    paths = ["/", "/review", "/falls", "/falls/f1", "/quality", "/performance", "/returns", "/calculator"]
    paths += [page_of(BEA), f"{page_of(BEA)}/poster"]
    cut_off = {}
    for path in (*paths, f"/wards/{WARD}/handover", f"/wards/{WARD}?order=bed"):
        assert phone.goto(path).ok
        cut_off[path] = phone.evaluate(CUT_OFF)
    assert {path: parts for path, parts in cut_off.items() if parts} == {}

    phone.get_by_role("button", name="Mark seen").first.tap()
    expect(phone.locator("tbody tr").first).to_contain_text("Seen")
    assert "order=bed" in phone.url
    reasons = phone.locator("tbody tr .why").first.bounding_box()
    phone.touchscreen.tap(reasons["x"] + 20, reasons["y"] + 5)
    expect(phone.locator("#who")).to_contain_text(ANN.mrn)
    tops = [phone.locator(part).first.bounding_box()["y"] for part in ("#alerts", "#reason", ".chart")]
    assert tops == sorted(tops)

    phone.get_by_role("searchbox").fill("featherstone")
    ward.feed(ANN.morse(90, 3.5), until=4)
    expect(phone.locator("#top time")).to_have_text("12:00")  # the search box outlasts the update
    phone.keyboard.press("Enter")
    expect(phone.locator("#total")).to_contain_text("1 patient found")
    assert (phone.evaluate(CUT_OFF), "feather" in phone.url) == ([], False)
    phone.locator(".found a").tap()
    expect(phone.locator("#who")).to_contain_text("Hubertina")
    phone.go_back()
    expect(phone.locator("#total")).to_contain_text("1 patient found")

    phone.goto(page_of(BEA))
    ward.board.store.take([Published("risk", 0, 0, ward.board.now.timestamp(), None, BEA.key.encode())])
    expect(phone.locator("main")).to_contain_text("no such page")  # an open page does not go on showing who was erased
