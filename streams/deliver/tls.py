"""How a receiver's certificate is checked, and Fallwatch's own is shown."""

import ssl

from schemas.deliver import Receiver
from schemas.errors import UserError


def client_context(receiver: Receiver) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=receiver.ca_file)
        if receiver.certificate_file:
            context.load_cert_chain(receiver.certificate_file, receiver.key_file, password="")
    except OSError as error:
        raise UserError(
            f"The ca_file, certificate_file or key_file of the receiver {receiver.name} under [deliver] cannot be "
            f"used: {error}. Each must be a PEM file, and the key must have no passphrase."
        ) from None
    return context
