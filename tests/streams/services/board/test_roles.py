"""Ann is on 4W and Bea on 5E. Each has a reported fall, and a suspected, a confirmed and a dismissed one."""

import re

import pytest
from aiohttp import web
from pydantic import ValidationError

from schemas.settings.board import RIGHTS, Board
from schemas.settings.site import Site
from streams.services.board.access import SECRET_HEADER
from streams.services.board.guard import check_routes
from tests.messages import Patient
from tests.streams.services.board.served import Served, noted_fall, page_of
from tests.streams.services.board.test_search import links, search

SECRET = "0123456789abcdef" * 4
ANN, BEA, CY, DI = Patient("700101"), Patient("880202"), Patient("660303"), Patient("550404")
ROLES = [
    *({"groups": [right], "may": [right], "wards": ["4W"]} for right in RIGHTS),
    {"groups": ["all"], "may": list(RIGHTS), "wards": ["*"]},
    {"groups": ["see-5e"], "may": ["see"], "wards": ["5E"]},
    {"groups": ["oak"], "may": ["see"], "wards": ["4W"], "facility": "OAK"},
    {"groups": ["all-oak"], "may": ["see"], "wards": ["*"], "facility": "OAK"},
]
NAMES_ONE = re.compile("{(ward|token|fall)}")
ALL_OF_4W = ",".join(RIGHTS)


def member(groups, user="rn.okafor"):
    return {"headers": [("X-User", user), ("X-Groups", groups), (SECRET_HEADER, SECRET)]}


@pytest.fixture(scope="module")
def hospital(tmp_path_factory):
    folder = tmp_path_factory.mktemp("board")
    (file := folder / "secret").write_text(SECRET)
    login = {"user_header": "X-User", "groups_header": "X-Groups", "proxy_secret_file": file, "roles": ROLES}
    board = Served(folder, Site(stale_hours=8000, board=login))
    moved = [DI.admit(f3="4W^4"), DI.adt("A02", 2, f3="5E^4")]
    falls = [ANN.report_fall(1, "I1"), BEA.report_fall(1, "I2")]
    board.play(ANN.admit(), BEA.admit(f3="5E^1"), CY.admit(0.5, f3="4W^1^^OAK"), *moved, *falls, until=3)
    for patient, ward in ((ANN, "4W"), (BEA, "5E")):
        for status in ("suspected", "confirmed", "dismissed"):
            name = f"{status}{patient.mrn}"
            board.take(noted_fall(patient, 2, "Fell.", status, name) | {"ward": ward, "notes": [f"note-{name}"]})
    yield board
    board.close()


def addresses(board, **values):
    """Every route of the board, so that one which is added later is tested too."""
    for route in board.routes:
        if route.method != "HEAD" and not isinstance(route.resource, web.StaticResource):
            pattern = route.resource.canonical
            yield route.method, pattern, re.sub(r"{(\w+)}", lambda name: values.get(name[1], "csv"), pattern)


def test_a_route_that_names_no_right_is_not_served():
    async def forgotten(_):
        return web.Response()

    (app := web.Application()).router.add_get("/new", forgotten)
    with pytest.raises(TypeError, match="forgotten names no right"):
        check_routes(app)


@pytest.mark.parametrize("token", [page_of(BEA).split("/")[2], "nothing"])
def test_no_address_leads_to_another_wards_patients_or_says_whether_they_exist(hospital, token):
    for method, pattern, path in addresses(hospital, ward="5E", token=token, fall="suspected880202"):
        if NAMES_ONE.search(pattern):
            assert hospital.fetch(path, {} if method == "POST" else None, **member(ALL_OF_4W)).status == 403, path


def test_no_list_or_export_holds_another_ward(hospital):
    paths = [path for method, pattern, path in addresses(hospital) if method == "GET" and not NAMES_ONE.search(pattern)]
    shown, paths = {}, [*paths, "/returns/falls.csv", "/returns/rates.csv"]
    for path in (*paths, "/falls?show=dismissed", "/falls?ward=5E", "/quality.csv?ward=5E"):
        for groups in (ALL_OF_4W, "all"):
            shown[groups, path] = bool(re.search(r"\b5E\b|880202", hospital.fetch(path, **member(groups)).body))
    assert [path for (groups, path), is_shown in shown.items() if is_shown and groups != "all"] == []
    assert all(
        shown["all", path]
        for path in ("/", "/review", "/review/labels.jsonl", "/falls", "/quality.csv", "/returns/falls.csv")
    )
    assert shown["all", "/returns/falls.csv"] and shown["all", "/returns/rates.csv"]
    assert hospital.fetch("/returns/falls.csv", **member("quality")).status == 403


def test_totals_and_counts_are_of_the_users_wards(hospital):
    for groups, count in ((ALL_OF_4W, "1"), ("all", "2")):
        page = hospital.fetch("/quality", **member(groups))
        assert re.search(r"from (\d) fall", page.text)[1] == count
        assert f"Review {count}" in page.part("nav")


def test_a_search_finds_only_the_users_wards_and_is_theirs_alone(hospital):
    assert links(search(hospital, "quill", **member("see"))) == [page_of(ANN)]
    assert links(search(hospital, BEA.mrn, **member("see"))) == []
    address = hospital.fetch("/find", {"q": "quill"}, **member("all")).headers["Location"]
    assert "quill" not in hospital.fetch(address, **member("all", "dr.lee")).body.lower()


@pytest.mark.parametrize(
    ("path", "form", "allowed"),
    [
        ("/wards/4W", None, "wall see plan review"),
        ("/wards/4W/handover", None, "see plan review"),
        (page_of(ANN), None, "see plan review"),
        ("/find", None, "see plan review"),
        ("/falls/suspected700101", None, "see plan review"),
        (f"{page_of(ANN)}/seen", {}, "plan"),
        (f"{page_of(ANN)}/concern", {"reason": "x" * 5000}, "plan"),
        ("/review", None, "review"),
        ("/falls/suspected700101/verdict", {}, "review"),
        ("/quality.csv", None, "quality"),
    ],
)
def test_each_right_allows_only_its_own_pages_and_entries(hospital, path, form, allowed):
    passed = [groups for groups in (*RIGHTS, "", "other") if hospital.fetch(path, form, **member(groups)).status != 403]
    assert passed == allowed.split()


@pytest.mark.parametrize("groups", RIGHTS)
def test_no_page_offers_a_link_or_a_form_that_would_be_refused(hospital, groups):
    needs = {"verdict": "review", "correct": "review", "link": "review", "split": "review", "find": groups}
    waiting, seen = ["/quality" if groups == "quality" else "/"], {"/"}
    while waiting:
        page = hospital.fetch(path := waiting.pop(), **member(groups))
        assert page.status == 200, path
        for action in re.findall(r'method="post" action="(/(?:stays|falls|find)[^"]*)"', page.body):
            assert needs.get(action.split("/")[-1], "plan") == groups, (path, action)
        found = {link.replace("&amp;", "&") for link in re.findall(r'<a [^>]*href="(/[^"#]*)', page.body)}
        waiting += [link for link in found - seen if "xlsx" not in link]
        seen |= found


def test_rights_on_different_wards_do_not_add_up(hospital):
    both = member("review, see-5e")
    assert hospital.fetch(page_of(BEA), **both).status == 200
    assert hospital.fetch("/falls/suspected880202/verdict", {}, **both).status == 403
    assert BEA.mrn not in hospital.fetch("/review", **both).body


def test_a_patient_belongs_to_the_ward_that_they_are_now_on(hospital):
    assert [hospital.fetch(page_of(DI), **member(groups)).status for groups in ("see", "see-5e")] == [403, 200]


@pytest.mark.parametrize("groups", ["oak", "all-oak"])
def test_a_role_can_be_for_one_facilitys_wards(hospital, groups):
    assert links(search(hospital, "quill", **member(groups))) == [page_of(CY)]


def test_an_open_page_changes_with_its_users_groups(hospital):
    tag = hospital.fetch("/", **member("all")).headers["ETag"]
    for groups, path, status in (("all", "/", 304), ("see", "/", 200), ("see", "/wards/5E", 403)):
        assert hospital.fetch(path, headers=[*member(groups)["headers"], ("If-None-Match", tag)]).status == status


def test_a_refusal_is_audited_and_a_user_with_no_role_is_told_why(hospital):
    assert "gives you no ward" in hospital.fetch("/", **member("other", "new.starter")).text
    assert "does not let you see patients" in hospital.fetch(page_of(ANN), **member("other", "new.starter")).text
    assert [hospital.audited[-1][key] for key in ("user", "action", "path")] == ["new.starter", "refused", page_of(ANN)]
    assert hospital.fetch("/", headers=[*member("see")["headers"], ("X-Groups", "all")]).status == 401


@pytest.mark.parametrize(
    "changes",
    [{"groups_header": ""}, {"roles": []}, {"roles": [ROLES[0] | {"groups": ["CN=Nurses,OU=Wards"]}]}]
    + [{"roles": [ROLES[0] | change]} for change in ({"wards": []}, {"may": ["admin"]})],
)
def test_roles_that_could_not_work_are_refused(changes):
    Board(**(whole := {"user_header": "U", "groups_header": "G", "proxy_secret_file": "secret", "roles": ROLES}))
    with pytest.raises(ValidationError):
        Board(**whole | changes)
