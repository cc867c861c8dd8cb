"""An `exchanges.Backend` that runs each blocking HTTP request in a thread."""

import threading
from collections.abc import Callable, Sequence
from queue import SimpleQueue
from typing import Any

from crucible.engines.server.client import ServerClient


class ThreadBackend:
    def __init__(self, client: ServerClient, send_request: Callable[[Any], Any], max_in_flight: int) -> None:
        self._client, self._send_request, self.max_in_flight = client, send_request, max_in_flight
        self._responses: SimpleQueue[tuple[str, Any]] = SimpleQueue()
        client.cancel_event = threading.Event()

    def submit_request(self, request_id: str, request: Any) -> None:
        # A ThreadPoolExecutor's threads would block Ctrl-C until their requests time out.
        threading.Thread(target=self._run_request, args=(request_id, request), daemon=True).start()

    def collect_responses(self) -> list[tuple[str, Any]]:
        responses = [self._responses.get()]
        return responses + [self._responses.get() for _ in range(self._responses.qsize())]

    def cancel_requests(self, request_ids: Sequence[str]) -> None:
        self._client.cancel_event.set()

    def _run_request(self, request_id: str, request: Any) -> None:
        cancel_event = self._client.cancel_event
        try:
            self._responses.put((request_id, self._send_request(request)))
        except Exception as error:
            self._responses.put((request_id, error))
            cancel_event.set()
