"""OAK's patients are 55 on average and it sends HL7. ASH's are 75 and it sends FHIR."""

import ipaddress
import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import msgspec
import numpy as np
import pytest
import xgboost
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from scipy import sparse

from models.boosted.fitting import boosted_risks
from models.boosted.search import DEFAULT
from models.bundle import Bundle, load_bundle, save_bundle
from models.cox.model import CoxFit, CoxModel
from models.dataset.landmarks import Landmarks
from models.dataset.rows import Rows
from models.federated.choice import choose
from models.federated.hospital import Hospital
from models.federated.member import Member, take_part
from models.federated.messages import FOLDS, FederationError, Grow, Introduce, Trees
from models.federated.runs import learn_from_others, trees_in
from models.progress import unwatched
from models.simulation.history import write_history
from schemas.settings.site import Site
from streams.admin.broker import free_port
from streams.offline.training.history import replay_history
from tests.manual import Page
from tests.messages import Patient, Scored
from tests.services import COMMAND

TOKEN = "a secret of the two hospitals"


def write_certificate(folder):
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=coordinator")
    now, loopback = datetime.now(UTC), x509.IPAddress(ipaddress.ip_address("127.0.0.1"))
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
    signed = builder.add_extension(x509.SubjectAlternativeName([loopback]), False).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    (folder / "cert.pem").write_bytes(signed.public_bytes(pem))
    (folder / "key.pem").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    return signed.public_bytes(pem)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("federation")
    write_history(folder, 1500, 1, reported_share=1, fall_rate=20)
    lines = (folder / "messages/feed.hl7").read_bytes().split(b"\n")
    (folder / "OAK.txt").write_bytes(b"\n".join(line for line in lines if b"^^^OAK^" in line))
    (folder / "messages/feed.ndjson").rename(folder / "ASH.txt")
    (folder / "token").write_text(TOKEN + "\n")
    write_certificate(folder)
    return folder


@pytest.fixture(scope="module")
def ash(folder):
    return Hospital(replay_history([folder / "ASH.txt"], Site()), [DEFAULT], 1)


@pytest.fixture
def address():
    return f"127.0.0.1:{free_port()}"


@pytest.fixture
def start(folder):
    with ExitStack() as stack:

        def start(*arguments):
            command = [*COMMAND, "federate", *map(str, arguments), "--token-file", "token"]
            process = subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True)
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        yield start


def serve(start, address, *options):
    return start(
        "serve", "--hospitals", 2, "--listen", address, "--certificate", "cert.pem", "--key", "key.pem", *options
    )


def member(hospital, name, token=TOKEN, kind=Member):
    return kind(hospital, name, token, lambda _: None)


@pytest.mark.slow
def test_two_hospitals_federate_as_separate_processes_and_one_retrains(folder, tmp_path):
    with Page("training#across-hospitals", tmp_path) as page:
        page.run("openssl req")
        page.run("openssl rand")
        processes = [page.start("federate serve")]
        for name in ("OAK", "ASH"):
            page.write(f"{name}/history/feed", (folder / f"{name}.txt").read_bytes())
            page.write(f"{name}/site.toml")
            for sent in ("cert.pem", "token"):
                shutil.copy(tmp_path / sent, tmp_path / name)
            processes.append(page.start("federate join", tmp_path / name, adding=f" --name {name}"))
        said = [process.communicate()[1] for process in processes]
        assert [process.returncode for process in processes] == [0, 0, 0], said

        theirs = (tmp_path / "OAK/chosen").rename(tmp_path / "ASH/their-bundle")
        ours = (tmp_path / "ASH/chosen").rename(tmp_path / "ASH/our-bundle")
        page.run("fallwatch retrain", tmp_path / "ASH")

    for out in (theirs, ours):
        metrics, bundle = json.loads((out / "metrics.json").read_text()), load_bundle(out)
        assert len(metrics["cohort"]["hospitals"]) == 1
        assert list(metrics["auc"]) == ["separate", "retrained", "federated"]
        assert len(set(metrics["auc"].values())) == 3 and min(metrics["auc"].values()) > 0.65
        assert (metrics["chosen"] == "separate") == all(gain["low"] <= 0 for gain in metrics["auc_gain"].values())
        risk = Scored(Patient().admit(), bundle=bundle).risk
        assert risk["simulated"] and 0 < risk["boosted"]["risk_24h"] < 1
    assert load_bundle(tmp_path / "ASH/chosen").boosted
    assert list(json.loads(page.read("ASH/chosen/metrics.json"))["auc"]) == ["separate", "retrained"]


class Failing(Member):
    def answer(self, request):
        if isinstance(request, Grow) and request.fold == 1:
            raise ConnectionAbortedError
        return super().answer(request)


def test_strangers_are_refused_and_a_hospital_that_drops_out_is_named(folder, ash, start, address, tmp_path):
    coordinator, authority = serve(start, address, "--rounds", 1), (folder / "cert.pem").read_bytes()
    with pytest.raises(FederationError, match="its token is not"):
        take_part(member(ash, "ELM", "some other long secret"), address, authority, 120)
    with pytest.raises(FederationError, match="TLS with"):
        take_part(member(ash, "ELM"), address, write_certificate(tmp_path), 5)
    with ThreadPoolExecutor() as pool:
        staying = pool.submit(take_part, member(ash, "ASH"), address, authority, 5)
        leaving = pool.submit(take_part, member(ash, "OAK", kind=Failing), address, authority, 5)
        assert isinstance(leaving.exception(), ConnectionAbortedError)
        assert "The hospital OAK dropped out" in str(staying.exception())
    said = coordinator.communicate()[1]
    assert coordinator.returncode == 1 and "The hospital OAK dropped out" in said and "Traceback" not in said


def test_no_coordinator_is_a_clear_error(folder, ash, address):
    with pytest.raises(FederationError, match="No coordinator answered"):
        take_part(member(ash, "ASH"), address, (folder / "cert.pem").read_bytes(), 0)


def test_telemetry_is_off_even_where_the_environment_turns_it_on():
    code = "import models.federated.coordinator, flwr.supercore.telemetry as t; print(t.FLWR_TELEMETRY_ENABLED)"
    env = os.environ | {"FLWR_TELEMETRY_ENABLED": "1"}
    assert subprocess.run([sys.executable, "-c", code], env=env, capture_output=True).stdout == b"0\n"


def test_only_common_feature_names_and_broad_leaves_go_out(ash):
    hello, rows = member(ash, "ASH").answer(Introduce()), ash.examples.rows
    assert hello.falls % 10 == 0 and set(msgspec.to_builtins(hello)) == {
        "name",
        "token",
        "features_version",
        "falls",
        "separate",
    }
    for name in hello.separate.features:
        assert len(set(rows["patient"][rows.levels(name)[1] > 0])) >= 20
    grown = member(ash, "ASH").answer(Grow(FOLDS, Trees((*hello.separate.features, "only_elsewhere")), 1))
    for trees in (hello.separate, grown):
        nodes = xgboost.Booster(model_file=bytearray(trees.model)).trees_to_dataframe()
        assert nodes.Cover.min() >= DEFAULT.settings["min_child_weight"]
        assert f"f{len(hello.separate.features)}" not in set(nodes.Feature)


def test_retraining_keeps_the_other_hospitals_trees_and_adds_its_own_features(ash):
    other = ash.take_turn(Grow(FOLDS, Trees(("only_elsewhere", "age")), 1))
    retrained = ash.retrained(other).trees
    before, after = (xgboost.Booster(model_file=bytearray(each.model)) for each in (other, retrained))
    assert after.get_dump()[:4] == before.get_dump() and retrained.features[:2] == other.features
    assert len(after.get_score()) > 3


def test_a_bundle_that_has_learnt_from_any_month_of_this_history_is_not_retrained(ash, tmp_path):
    elsewhere = Trees(("age",), learnt_from=frozenset({"another hospital's"}))
    federated = ash.separate._replace(trees=ash.take_turn(Grow(FOLDS, elsewhere, 1)))
    save_bundle(choose({"separate": federated}, ash.examples, None, Site())[0], tmp_path)
    other, rows = trees_in(tmp_path), ash.examples.rows
    assert other.learnt_from > elsewhere.learnt_from
    shorter = replace(ash.examples, rows=rows.take(rows["at"] < np.median(rows["at"])))
    with pytest.raises(FederationError, match="already learnt from this history"):
        learn_from_others(shorter, Site(), None, other, None, 1, unwatched)


def test_what_records_the_fall_is_read_neither_by_a_hospitals_own_trees_nor_by_anothers(ash):
    rows = ash.examples.rows
    scan = sparse.csr_array((rows["hours_to_fall"] <= 12)[:, None].astype(np.float32))
    rows = Rows(rows.table, sparse.hstack([rows.features, scan], format="csr"), [*rows.names, "procedure:BW2"])
    data = xgboost.DMatrix(sparse.csr_matrix(scan), label=rows.fell, nthread=1)
    other = Trees(("procedure:BW2",), bytes(xgboost.train({"objective": "binary:logistic"}, data, 5).save_raw("ubj")))
    bundle, sections = learn_from_others(replace(ash.examples, rows=rows), Site(), None, other, None, 1, unwatched)
    assert "procedure:BW2" not in bundle.boosted.fit.features and "procedure BW2" in sections[-1].finding
    honest = choose({"separate": ash.separate}, ash.examples, None, Site())[1][0].metrics["auc"]["separate"]
    assert max(sections[0].metrics["auc"].values()) < honest + 0.02


def test_a_hospital_keeps_its_own_model_unless_another_is_clearly_better(ash):
    own, rng = ash.separate, np.random.default_rng(1)
    blurred, poor = (own._replace(held_out=own.held_out + rng.normal(0, s, len(own.held_out))) for s in (0.01, 2))
    mine, _ = choose({"separate": own}, ash.examples, None, Site())
    assert choose({"separate": own, "federated": poor, "retrained": blurred}, ash.examples, mine, Site())[0] is mine

    cox = CoxModel(CoxFit("recalibrated", (), ((0, 0.003),), 1))
    theirs = Bundle(cox=cox, data={"seed": 3, "from": "2019-01-01", "to": "2020-01-01"})
    taken, [section, _] = choose({"separate": poor, "federated": own}, ash.examples, theirs, Site())
    assert (section.metrics["chosen"], taken.data["boosted"], taken.data["seed"]) == ("federated", "federated", 3)
    assert (taken.cox, taken.data["from"], taken.data["to"]) == (cox, "2019-01-01", mine.data["to"])
    assert "morse" in {need.name for need in taken.needs.models["boosted"]}
    at = Landmarks(ash.examples.rows, Site())
    assert boosted_risks(taken.boosted, at.rows).mean() == pytest.approx(at.fell.mean(), rel=0.1)


def test_noise_scores_a_half_however_the_trees_are_grown(ash):
    rows = ash.examples.rows.take(np.arange(len(ash.examples.rows)))
    rows.features = rows.features[np.random.default_rng(1).permutation(len(rows))]
    hospital, by_fold = Hospital(replace(ash.examples, rows=rows), [DEFAULT], 1), []
    for fold in range(FOLDS + 1):
        by_fold.append(Trees(hospital.separate.trees.features))
        for _ in range(8):
            by_fold[-1] = hospital.take_turn(Grow(fold, by_fold[-1], 1))
    candidates = {
        "separate": hospital.separate,
        "retrained": hospital.retrained(ash.separate.trees),
        "federated": hospital.federated(by_fold),
    }
    for area in choose(candidates, hospital.examples, None, Site())[1][0].metrics["auc_intervals"].values():
        assert abs(area.value - 0.5) < 3 * area.se
