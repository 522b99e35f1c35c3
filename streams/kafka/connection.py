"""How every client reaches the broker. kafka-python and aiokafka take the same settings."""

import ssl
from typing import Any

from schemas.errors import UserError
from schemas.site import Kafka


def connection(kafka: Kafka) -> dict[str, Any]:
    """Naming a certificate turns TLS on, so that a forgotten `tls = true` sends nothing in the clear."""
    tls = kafka.tls or bool(kafka.ca_file or kafka.certificate_file)
    settings: dict[str, Any] = {
        "bootstrap_servers": [server.strip() for server in kafka.broker.split(",")],
        "security_protocol": ("SASL_" if kafka.sasl else "") + ("SSL" if tls else "PLAINTEXT"),
    }
    try:
        if tls:
            settings["ssl_context"] = ssl.create_default_context(cafile=kafka.ca_file)
            if kafka.certificate_file:
                settings["ssl_context"].load_cert_chain(kafka.certificate_file, kafka.key_file)
        if kafka.sasl:
            settings["sasl_mechanism"] = kafka.sasl
        if kafka.password_file:
            settings["sasl_plain_username"] = kafka.username
            settings["sasl_plain_password"] = kafka.password_file.read_text(encoding="utf-8-sig").rstrip("\r\n")
    except OSError as error:
        raise UserError(f"A certificate, key or password file under [kafka] cannot be used: {error}") from None
    return settings
