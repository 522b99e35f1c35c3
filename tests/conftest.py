import atexit
import gc
import os
import tempfile
import uuid
from collections import defaultdict
from contextlib import ExitStack, contextmanager, suppress
from itertools import chain, zip_longest
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from schemas.limits import KAFKA_RECORD_BYTES
from schemas.settings.site import Site
from streams.admin.broker import free_port, local_broker
from streams.cli import GC_THRESHOLDS
from streams.kafka import client
from tests.services import Services, eventually

# Several processes share the cores. Threads that spin while they wait would slow them all, and a pool of workers would
# only add its imports. A test that is about the pool uses `every_core`.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("LOKY_MAX_CPU_COUNT", "1")
# Several brokers are started, and a sixth of each start would go on checking the same classes again.
os.environ.setdefault("JDK_JAVA_OPTIONS", "-XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote")

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

KAFKA_FIXTURES = {"broker", "secured"}
SLOW_FIXTURES = {"trained", "noise", "ash", "detector", "tiny_bert", "paper", "fitted", "own", "planted", "browser"}
IN_EVERY_WORKER = {"broker", "shared"}
"""Session fixtures that are not worth tying their tests to one process."""


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """What is imported lives to the end, so the garbage collector need never look at it."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        atexit.register(gc.unfreeze)  # or one of torch's libraries reports leaks
        gc.set_threshold(*GC_THRESHOLDS)
        gc.enable()


@pytest.hookimpl(tryfirst=True)  # before -m selects by marker, and before xdist reads the groups
def pytest_collection_modifyitems(config, items):
    groups = defaultdict(list)
    for item in items:
        if KAFKA_FIXTURES.intersection(item.fixturenames):
            item.add_marker("kafka")
        if SLOW_FIXTURES.intersection(item.fixturenames):
            item.add_marker("slow")
        if group := group_of(item):
            item.add_marker(pytest.mark.xdist_group(group))
        groups[group or item.nodeid].append(item)
    if hasattr(config, "workerinput"):
        items[:] = chain.from_iterable(in_starting_order(groups.values()))


def group_of(item):
    """Tests that share one of the project's fixtures run in one process, so that it is built once."""
    scopes = {
        name: definitions[-1].scope
        for name, definitions in item._fixtureinfo.name2fixturedefs.items()
        if definitions[-1].func.__module__.startswith("tests.") and name not in IN_EVERY_WORKER
    }
    for_session = [name for name, scope in scopes.items() if scope == "session"]
    if for_session:
        return min(for_session)
    return item.module.__name__ if "module" in scopes.values() else ""


def in_starting_order(groups):
    """Groups that wait on Kafka alternate with those that compute. The longest start first, and quick ones end."""

    def has(group, marker):
        return any(item.get_closest_marker(marker) for item in group)

    def length(group):
        return has(group, "timeout"), has(group, "slow"), len(group)

    waiting = sorted((group for group in groups if has(group, "kafka")), key=length, reverse=True)
    others = [group for group in groups if not has(group, "kafka")]
    computing = sorted((group for group in others if has(group, "slow")), key=len, reverse=True)
    quick = [group for group in others if not has(group, "slow")]
    return [*chain.from_iterable(zip_longest(waiting, computing, fillvalue=[])), *quick]


def docker_answers():
    import docker

    try:
        return docker.from_env(timeout=5).ping()
    except (docker.errors.DockerException, OSError):
        return False


def with_coordinator(address):
    """A new broker creates its offsets topic when a group is first asked about, and refuses until it has."""

    def answers():
        with suppress(client.BrokerError), client.admin(Site(kafka={"broker": address})) as admin:
            return admin.list_group_offsets("none") is not None

    eventually(answers)
    return address


@contextmanager
def running_broker(folder):
    """The address of a real Kafka: in a container where a Docker engine answers, and the local broker otherwise."""
    choice = os.environ.get("TEST_BROKER") or ("docker" if docker_answers() else "local")
    if choice == "docker":
        from testcontainers.kafka import KafkaContainer

        container = KafkaContainer().with_kraft().with_env("KAFKA_MESSAGE_MAX_BYTES", str(KAFKA_RECORD_BYTES))
        with container.with_env("KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR", "1").with_env(
            "KAFKA_TRANSACTION_STATE_LOG_MIN_ISR", "1"
        ):
            yield with_coordinator(container.get_bootstrap_server())
    elif choice == "local":
        port = free_port()
        with local_broker(port, folder):
            yield with_coordinator(f"127.0.0.1:{port}")
    else:
        yield choice


def pytest_xdist_setupnodes(config):
    """Starts one broker for all the workers, which inherit its address."""
    if "not kafka" not in config.option.markexpr:
        config.add_cleanup((stack := ExitStack()).close)
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="fallwatch-tests-"))
        os.environ["TEST_BROKER"] = stack.enter_context(running_broker(Path(folder)))


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    with running_broker(tmp_path_factory.mktemp("broker")) as address:
        yield address


@pytest.fixture
def kafka_site(broker):
    """A site with topics of its own on the shared broker."""
    return Site(kafka={"broker": broker, "prefix": f"t{uuid.uuid4().hex[:10]}"})


@pytest.fixture
def services(kafka_site, tmp_path):
    with Services(kafka_site, tmp_path) as running:
        yield running


@pytest.fixture
def every_core(monkeypatch):
    """Pools of workers have their usual size."""
    monkeypatch.delenv("LOKY_MAX_CPU_COUNT")


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public test data is not beside the checkout, in ../shared")
    return folder
