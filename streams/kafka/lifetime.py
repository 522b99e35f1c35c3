"""Opens and closes kafka-python's consumer and admin client, each of which runs an I/O thread."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import Any

from kafka.net.compat import KafkaNetClient


class _Network(KafkaNetClient):  # type: ignore[misc]
    def close(self, node_id: int | None = None) -> None:
        """The library would close the sockets while its thread is still reading them."""
        if node_id is None:
            self._net.stop()
        super().close(node_id)


@contextmanager
def opened(kind: Callable[..., Any], **options: Any) -> Iterator[Any]:
    """A client that fails to connect would keep its thread and sockets, and in an outage every retry adds more."""
    with ExitStack() as stack:

        def network(**configs: Any) -> Any:
            return stack.enter_context(closing(_Network(**configs)))

        yield stack.enter_context(closing(kind(**options, kafka_client=network)))
