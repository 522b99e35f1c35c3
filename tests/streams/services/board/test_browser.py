"""Headless Chromium, on the real services and the real note model."""

import json
import re
import shutil
import uuid
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect, sync_playwright

from schemas.settings.site import Site
from streams.admin.broker import free_port
from streams.runtime.processes import stop_all
from tests.messages import Patient, open_alerts
from tests.services import Services, eventually
from tests.streams.services.board.served import page_of

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
# Each window would start a process for Chromium's own address bar, and a spare one.
UNWANTED = "WebUIOmniboxPopup,WebUIOmniboxAimPopup,PreloadTopChromeWebUI,SpareRendererForSitePerProcess"
QUIET.append(f"--disable-features={UNWANTED}")
FELL = "Patient found on the floor beside the bed, says she slipped <b>getting up</b>."

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="there is no chromium on PATH")
expect.set_options(timeout=120_000)


@pytest.fixture(scope="module")
def hospital(broker, tmp_path_factory):
    folder = tmp_path_factory.mktemp("hospital")
    with Services(Site(kafka={"broker": broker, "prefix": f"t{uuid.uuid4().hex[:10]}"}), folder) as services:
        services.port, services.data = free_port(), folder / "board"
        services.env["FALLWATCH_BOARD__DATA"] = str(services.data)
        for role in ("notes", "ingest", "score"):
            services.start(role)
        services.board = start_board(services)
        yield services


def start_board(services):
    def times_up():
        return services.log.read_text().count("the ward board is up")

    before = times_up()
    process = services.start("board", "--board-port", services.port, "--log-level", "debug")
    eventually(lambda: times_up() > before)
    return process


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)


@pytest.fixture
def open_page(hospital, browser):
    origin, requested, errors = f"http://127.0.0.1:{hospital.port}", [], []
    context = browser.new_context(base_url=origin, viewport={"width": 1400, "height": 900})
    context.set_default_timeout(120_000)
    context.on("request", lambda request: requested.append(request.url))
    context.on("weberror", errors.append)

    def open_at(path):
        page = context.new_page()
        page.goto(path)
        return page

    yield open_at
    context.close()
    assert not errors
    assert all(url.startswith(f"{origin}/") for url in requested)


def admitted(hospital, mrn, ward):
    """Admitted two hours ago. Hour 2 is now."""
    patient = Patient(mrn, start=datetime.now(UTC).replace(microsecond=0) - timedelta(hours=2))
    hospital.publish(patient.admit(f3=f"{ward}^1^A"), patient.morse(30, 1.99), key=mrn)
    return patient


def audited(hospital, patient):
    lines = map(json.loads, next(hospital.data.glob("*.audit.jsonl")).read_text().splitlines())
    return [line["action"] for line in lines if line.get("patient") == patient.key and "view" not in line["action"]]


def alerts_of(hospital, patient):
    return [kind for key, kind in open_alerts(hospital.records("alerts")) if key == patient.key]


def hazard(page):
    return float(re.search(r"([\d.]+) times the hazard", page.inner_text("#models"))[1])


def test_a_note_reaches_the_queue_and_confirming_its_fall_raises_the_risk(hospital, open_page):
    patient = admitted(hospital, "8811001", "A1")
    ward, queue = open_page("/wards/A1"), open_page("/review?ward=A1")
    expect(ward.locator("tbody .band")).to_have_text("Moderate")
    chart = open_page(page_of(patient))
    before = hazard(chart)

    hospital.publish(patient.note(FELL, 2))
    expect(queue.locator("#suspected blockquote")).to_have_text(FELL)
    expect(ward.locator("tbody .band")).to_have_text("High")
    expect(ward.locator("tbody .why")).to_contain_text("Suspected fall")

    queue.get_by_role("button", name="Confirm fall").click()
    expect(queue.locator(".outcome")).to_contain_text("Confirmed by local")
    expect(chart.locator("#falls h2")).to_have_text("Falls in this stay: 1")
    assert hazard(chart) == pytest.approx(2.47 * before, rel=0.02)
    expect(ward.locator("tbody .alerts")).to_contain_text("Reassess after fall")
    assert alerts_of(hospital, patient) == ["high_risk", "post_fall", "suspected_fall"]

    queue.get_by_role("button", name="Undo").click()
    queue.get_by_role("button", name="Dismiss").click()
    expect(queue.locator(".outcome")).to_contain_text("Dismissed by local")
    expect(ward.locator("tbody .band")).to_have_text("Moderate")
    eventually(lambda: alerts_of(hospital, patient) == [])
    assert audited(hospital, patient) == ["confirm_fall", "undo_fall", "dismiss_fall"]


def test_a_nurse_raises_a_patient_and_marks_the_alert_seen(hospital, open_page):
    patient = admitted(hospital, "8811002", "B1")
    ward = open_page("/wards/B1")
    expect(ward.locator("tbody .band")).to_have_text("Moderate")
    chart = open_page(page_of(patient))

    chart.locator("#reason").press_sequentially("Climbs the ")
    hospital.publish(patient.order("Warfarin", 2))
    expect(chart.locator("main")).to_contain_text("Anticoagulant")
    chart.keyboard.type("<rails>\n")  # what was typed, and the focus, have outlasted the update
    expect(chart.locator("#factors")).to_contain_text("Raised by staff: Climbs the <rails>")
    expect(ward.locator("tbody .band")).to_have_text("High")

    ward.get_by_role("button", name="Mark seen").click()
    expect(ward.locator("tbody .alerts")).to_have_text("Seen")
    chart.get_by_role("button", name="Undo").click()
    chart.fill("#plan", "Low bed")
    chart.click("#seen")
    expect(chart.locator("#alerts")).to_contain_text(re.compile("Seen by local, .*: Low bed"))

    chart.click("#withdraw")
    expect(ward.locator("tbody .band")).to_have_text("Moderate")
    assert audited(hospital, patient) == ["raise_to_high", "mark_seen", "undo_seen", "mark_seen", "withdraw_concern"]


def test_a_page_says_when_it_has_lost_the_server_and_recovers_on_a_rebuilt_history(hospital, open_page):
    patient = admitted(hospital, "8811003", "C1")
    ward = open_page("/wards/C1")
    expect(ward.locator("tbody .band")).to_have_text("Moderate")
    stop_all([hospital.board])
    assert hospital.board.returncode == 0
    expect(ward.locator("#lost")).to_be_visible()

    for file in hospital.data.glob("*.sqlite*"):
        file.unlink()
    hospital.publish(patient.morse(60, 2))
    hospital.board = start_board(hospital)
    expect(ward.locator("tbody .band")).to_have_text("High")
    expect(ward.locator("#lost")).to_be_hidden()
    expect(ward.locator(".live")).to_have_text("Live")
    assert not re.search("88110|Quillfeather|slipped|rails", hospital.log.read_text())
