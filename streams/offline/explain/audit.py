"""The log line that records a look-up."""

import hmac
import logging
import os
import secrets

from platformdirs import user_state_path

from schemas.errors import UserError
from streams.runtime.processes import user_name

KEY_VARIABLE = "FALLWATCH_AUDIT_KEY"

log = logging.getLogger(__name__)


def record_look_up(patient: str, found: bool) -> None:
    """The hash is keyed, because a plain hash of a record number is undone by trying every number."""
    pseudonym = hmac.new(_key(), patient.encode(errors="replace"), "sha256").hexdigest()[:16]
    log.info("look-up", extra={"user": user_name(), "patient_hash": pseudonym, "found": found})


def _key() -> bytes:
    if key := os.environb.get(KEY_VARIABLE.encode()):
        return key
    file = user_state_path("fallwatch") / "audit-key"
    try:
        if not file.exists():
            file.parent.mkdir(parents=True, exist_ok=True)
            file.touch(0o600)
            file.write_text(secrets.token_hex())
        return file.read_bytes()
    except OSError as error:
        raise UserError(f"The audit key {file} cannot be kept: {error.strerror}. Set {KEY_VARIABLE}.") from None
