"""HTTP requests to one model server, through the `openai` client.

The client's own retries are off, because its options cannot express the documented policy. It does not retry an
incomplete HTTP 200 response, its waits cannot be cancelled, and it applies `Retry-After` to one request only and for at
most two minutes.
"""

import json
import logging
import os
import random
import re
import ssl
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any, override
from urllib.parse import urlsplit

import httpx2
import openai

from crucible.core import CrucibleError
from crucible.settings.engines import ServerSettings

MAX_BACKOFF_SECONDS = 60
MAX_RETRY_AFTER_SECONDS = 600
"""A longer `Retry-After` stops the recording with an error."""
MIN_SECRET_LENGTH = 12
PARSE_ERRORS = (ValueError, LookupError, TypeError, AttributeError)
"""What a response parser raises for a malformed response."""

_LOOPBACK_HOST = re.compile(r"localhost|127(\.\d+){3}|::1|0\.0\.0\.0")

_logger = logging.getLogger("crucible")


class NonRetryableError(CrucibleError):
    """The server rejected the request, and a retry would fail too."""

    def __init__(self, message: str, status_code: int = 0, body: str = "") -> None:
        """`message` may truncate the response's `body`."""
        super().__init__(message)
        self.status_code, self.body = status_code, body


class _RetryableError(Exception):
    """The text before the message's first colon identifies the kind of failure."""


class _IsolatedOpenAI(openai.OpenAI):
    """An `openai` client that takes no host, credential or header from the `OPENAI_*` environment variables."""

    def __init__(self, base_url: str, timeout: float, ssl_context: ssl.SSLContext) -> None:
        is_loopback = _LOOPBACK_HOST.fullmatch(urlsplit(base_url).hostname or "")
        # The client reads the environment for each of these arguments that is None. It requires an `api_key`, but each
        # request replaces or omits the Authorization header.
        super().__init__(
            base_url=base_url,
            api_key="unused",
            admin_api_key="",
            organization="",
            project="",
            webhook_secret="",
            timeout=timeout,
            max_retries=0,
            http_client=httpx2.Client(verify=ssl_context, trust_env=not is_loopback, follow_redirects=False),
        )

    @property
    @override
    def default_headers(self) -> dict[str, str | openai.Omit]:
        """Leave out `OPENAI_CUSTOM_HEADERS`, the organisation, the project and the description of this machine."""
        return {"Content-Type": "application/json"}


class ServerClient:
    """A thread-safe client with timeouts and retries. The API key goes only to this server."""

    def __init__(self, settings: ServerSettings) -> None:
        self.base_url = settings.url.rstrip("/")
        if settings.api != "chat":
            self.base_url = self.base_url.removesuffix("/v1")
        self._settings, self._api_key = settings, _read_api_key(settings.key_variable)
        self._headers: dict[str, str | openai.Omit] = {
            "Authorization": f"Bearer {self._api_key}" if self._api_key else openai.omit,
            "X-Stainless-Retry-Count": openai.omit,
            "X-Stainless-Read-Timeout": openai.omit,
        }
        self._ssl_context = httpx2.create_ssl_context()
        # Each request borrows a client with one connection, which is cheaper than searching a shared connection pool.
        self._idle_clients: list[openai.OpenAI] = []
        self._logged_failure_kinds: set[str] = set()
        self._has_connected, self._blocked_until = False, 0.0
        self.cancel_event = threading.Event()
        """Once it is set, no request waits for a retry."""

    def send_request[T](self, path: str, body: dict[str, Any] | None, parse_response: Callable[[Any], T]) -> T:
        """Send one request, with up to `attempts` attempts.

        Args:
            path: The endpoint, relative to `base_url`.
            body: The JSON body of a POST request, or None for a GET request.
            parse_response: Converts the response's JSON. If it raises one of `PARSE_ERRORS`, the request is retried.

        Returns:
            The result of `parse_response`.

        Raises:
            NonRetryableError: The server rejected the request.
            CrucibleError: The server is unreachable, every attempt failed, or the request was cancelled.
        """
        cancel_event, delay, failure = self.cancel_event, 0.0, ""
        for attempt_index in range(self._settings.attempts):
            if failure:
                self._log_retry(failure)
            self._wait_before_attempt(delay, cancel_event)
            try:
                return self._attempt_request(path, body, parse_response)
            except _RetryableError as error:
                failure, delay = str(error), compute_backoff_seconds(attempt_index)
        raise CrucibleError(
            f"{self.base_url}{path} failed {self._settings.attempts} times, last with {failure}. "
            "The completed calls are saved; run the command again to resume."
        )

    def close(self) -> None:
        self.cancel_event.set()
        while self._idle_clients:
            self._idle_clients.pop().close()

    def redact_key(self, text: str) -> str:
        """Replace the API key in an error message, in its plain and its JSON-escaped form."""
        for form in (self._api_key, json.dumps(self._api_key)[1:-1].replace("/", "\\/")) if self._api_key else ():
            text = text.replace(form, "[key]")
        return text

    def redact_secret(self, text: str) -> str:
        """Replace the API key in recorded text, unless it is short: a dummy key such as `1234` may be an answer."""
        return self.redact_key(text) if len(self._api_key) >= MIN_SECRET_LENGTH else text

    def _attempt_request[T](self, path: str, body: dict[str, Any] | None, parse_response: Callable[[Any], T]) -> T:
        try:
            response = self._fetch_response(path, body)
        except openai.APIStatusError as error:
            self._has_connected = True
            raise self._classify_status_error(path, error.response) from None
        except openai.APIConnectionError as error:
            raise self._classify_connection_error(error) from None
        self._has_connected = True
        try:
            return parse_response(response.json())
        except PARSE_ERRORS as error:
            cause = self._quote_text(f"{type(error).__name__}, {error}")
            raise _RetryableError(f"an empty or incomplete reply: {cause}") from None

    def _fetch_response(self, path: str, body: dict[str, Any] | None) -> httpx2.Response:
        try:
            client = self._idle_clients.pop()
        except IndexError:
            client = _IsolatedOpenAI(self.base_url, self._settings.timeout, self._ssl_context)
        try:
            if body is None:
                return client.get(path, cast_to=httpx2.Response, options={"headers": self._headers})
            return client.post(path, body=body, cast_to=httpx2.Response, options={"headers": self._headers})
        finally:
            self._idle_clients.append(client)

    def _classify_status_error(self, path: str, response: httpx2.Response) -> Exception:
        description = f"HTTP {response.status_code}: {self._quote_text(response.text)}"
        if response.status_code in (408, 429) or (response.is_server_error and response.status_code != 501):
            self._apply_retry_after(response.headers.get("Retry-After", ""))
            return _RetryableError(description)
        hint = " Check the engine's key_variable." if response.status_code in (401, 403) else ""
        message = f"{self.base_url}{path} returned {description}.{hint}"
        return NonRetryableError(message, response.status_code, self.redact_key(response.text))

    def _classify_connection_error(self, error: openai.APIConnectionError) -> Exception:
        if isinstance(error, openai.APITimeoutError):
            return _RetryableError(f"no response within timeout={self._settings.timeout:g} seconds")
        cause = self._quote_text(str(error.__cause__ or error))
        if isinstance(error.__cause__, httpx2.ConnectError) and not self._has_connected:
            return CrucibleError(f"Could not reach {self.base_url}: {cause}. Is the server running?")
        return _RetryableError(f"a lost connection: {cause}")

    def _apply_retry_after(self, header: str) -> None:
        """Delay every request of this client, and not only the rejected one."""
        seconds = float(header) if re.fullmatch(r"\d+(\.\d+)?", header) else 0.0
        with suppress(ValueError):
            seconds = parsedate_to_datetime(header).timestamp() - time.time()
        if seconds > MAX_RETRY_AFTER_SECONDS:
            raise CrucibleError(
                f"{self.base_url} sent a Retry-After of {seconds:.0f} seconds; expected at most "
                f"{MAX_RETRY_AFTER_SECONDS}. Run the command again after that time."
            )
        self._blocked_until = max(self._blocked_until, time.monotonic() + seconds)

    def _wait_before_attempt(self, delay: float, cancel_event: threading.Event) -> None:
        deadline = time.monotonic() + delay
        while (remaining_seconds := max(deadline, self._blocked_until) - time.monotonic()) > 0:
            if cancel_event.wait(remaining_seconds):
                raise CrucibleError(f"The request to {self.base_url} was cancelled.")

    def _log_retry(self, failure: str) -> None:
        """Log the first failure of each kind."""
        if (kind := failure.partition(":")[0]) not in self._logged_failure_kinds:
            self._logged_failure_kinds.add(kind)
            _logger.warning("Retrying %s after %s", self.base_url, failure)

    def _quote_text(self, text: str) -> str:
        """Quote and truncate a server's text, which may contain the API key or terminal control codes."""
        return repr(self.redact_key(text).strip()[:300])


def compute_backoff_seconds(attempt_index: int) -> float:
    """Return the delay after a failed attempt: exponential from one second, plus up to a second of jitter."""
    return min(2**attempt_index, MAX_BACKOFF_SECONDS) + random.random()


def _read_api_key(variable: str | None) -> str:
    api_key = os.environ.get(variable, "").strip() if variable else ""
    if variable and not re.fullmatch(r"[!-~]+", api_key):
        raise CrucibleError(
            f"The environment variable {variable} must hold the server's API key, in printable ASCII with no spaces."
        )
    return api_key
