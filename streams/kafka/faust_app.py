"""Faust's settings. Its defaults would serve tables with no login, and leave a minute's outage after a crash."""

from typing import Any

import faust
from faust.auth import OAuthCredentials

from schemas.settings.site import Site
from streams.kafka.connection import connection
from streams.kafka.faust_internals import App
from streams.kafka.membership import client_id
from streams.kafka.topics import group

SESSION_SECONDS = 6
"""A killed worker's partitions wait this long for a new owner. Kafka allows no less by default."""


def new_app(site: Site, role: str, partitions: int, records_per_fetch: int) -> App:
    settings = connection(site.kafka, is_async=True)
    return App(
        group(site, role),
        broker=[f"kafka://{server}" for server in settings["bootstrap_servers"]],
        broker_credentials=_credentials(settings),
        broker_client_id=client_id(site, role),
        store="memory://",
        key_serializer="raw",
        value_serializer="raw",
        web_enabled=False,
        topic_allow_declare=False,
        topic_disable_leader=True,
        topic_partitions=partitions,
        table_standby_replicas=0,
        broker_session_timeout=SESSION_SECONDS,
        broker_heartbeat_interval=1,
        broker_commit_every=None,
        broker_max_poll_records=records_per_fetch,
        # A broker that is starting can report no partitions, and the group then has none until it asks again.
        consumer_metadata_max_age_ms=5000,
        # These two bound a batch, and so how long a stop, a rebalance or a checkpoint waits.
        consumer_max_fetch_size=2**22,
        stream_buffer_maxsize=3,
        stream_recovery_delay=0,
    )


def _credentials(settings: dict[str, Any]) -> Any:
    """SASL takes its own TLS context: with the app's, Faust would send the password in the clear."""
    context, mechanism = settings.get("ssl_context"), settings.get("sasl_mechanism")
    if mechanism == "GSSAPI":
        return faust.GSSAPICredentials(ssl_context=context)
    if mechanism == "OAUTHBEARER":
        return OAuthCredentials(oauth_cb=settings["sasl_oauth_token_provider"], ssl_context=context)
    if mechanism:
        username, password = settings.get("sasl_plain_username"), settings.get("sasl_plain_password")
        return faust.SASLCredentials(username=username, password=password, ssl_context=context, mechanism=mechanism)
    return faust.SSLCredentials(context) if context else None
