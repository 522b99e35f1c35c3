import os
import uuid
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from schemas.limits import KAFKA_RECORD_BYTES
from schemas.site import Site
from streams.kafka import client
from streams.kafka.broker import free_port, local_broker
from tests.services import Services, eventually

# Several processes share the cores, and threads that spin while they wait would slow them all.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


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


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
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
        with local_broker(port, tmp_path_factory.mktemp("broker")):
            yield with_coordinator(f"127.0.0.1:{port}")
    else:
        yield choice


@pytest.fixture
def kafka_site(broker):
    """A site with topics of its own on the shared broker."""
    return Site(kafka={"broker": broker, "prefix": f"t{uuid.uuid4().hex[:10]}"})


@pytest.fixture
def services(kafka_site, tmp_path):
    with Services(kafka_site, tmp_path) as running:
        yield running


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public test data is not beside the checkout, in ../shared")
    return folder
