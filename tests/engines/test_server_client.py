"""The HTTP client against a mock server: isolation from the environment, retries and cancellation."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest
from mock_model_server import MockModelServer

from crucible.core import CrucibleError
from crucible.engines.server import client as client_module
from crucible.engines.server.client import NonRetryableError, ServerClient, compute_backoff_seconds
from crucible.settings.engines import ServerSettings

OPENAI_ENVIRONMENT = {
    "OPENAI_API_KEY": "leak-key",
    "OPENAI_ADMIN_KEY": "leak-admin",
    "OPENAI_ORG_ID": "leak-organisation",
    "OPENAI_PROJECT_ID": "leak-project",
    "OPENAI_WEBHOOK_SECRET": "leak-webhook",
    "OPENAI_CUSTOM_HEADERS": "X-Team: leak-team\nauthorization: Bearer leak-header\nUser-Agent: leak-agent",
}
STANDARD_HEADERS = {"host", "accept", "accept-encoding", "connection", "user-agent", "content-type", "content-length"}


@pytest.fixture
def server():
    server = MockModelServer("closed", None)
    yield server
    server.stop()


@pytest.fixture
def open_client(server, monkeypatch):
    monkeypatch.setattr(client_module, "compute_backoff_seconds", lambda attempt_index: 0)
    with ExitStack() as stack:
        yield lambda **settings: stack.enter_context(
            closing(ServerClient(ServerSettings(kind="server", api="chat", url=server.url, **settings)))
        )


def post_completion(client):
    return client.send_request("/chat/completions", {"messages": []}, lambda response: response["model"])


def send_status(status, **headers):
    return lambda handler, response: handler.send_json({}, status, **headers)


@pytest.mark.parametrize(("key_variable", "expected"), [(None, None), ("SERVER_KEY", "Bearer configured")])
def test_openai_environment_variables_are_ignored(server, open_client, monkeypatch, request, key_variable, expected):
    other_server = MockModelServer("other", None)
    request.addfinalizer(other_server.stop)
    for name, value in (OPENAI_ENVIRONMENT | {"OPENAI_BASE_URL": other_server.url, "SERVER_KEY": "configured"}).items():
        monkeypatch.setenv(name, value)
    server.faults = {1: send_status(500)}
    client = open_client(key_variable=key_variable)
    client.send_request("/models", None, dict)
    assert post_completion(client) == "closed"
    assert len(server.request_headers) == 3
    assert not other_server.request_headers
    for headers in server.request_headers:
        assert headers.pop("authorization", None) == expected
        assert headers.keys() <= STANDARD_HEADERS
        assert "leak" not in str(headers)


@pytest.mark.parametrize("status", [408, 429, 500, 503])
def test_retryable_status_is_sent_exactly_attempts_times(server, open_client, status):
    server.faults = dict.fromkeys(range(1, 99), send_status(status))
    with pytest.raises(CrucibleError, match=f"failed 3 times, last with HTTP {status}"):
        post_completion(open_client(attempts=3))
    assert len(server.calls) == 3


@pytest.mark.parametrize("status", [400, 401, 404, 409, 422, 501])
def test_other_status_is_not_retried(server, open_client, status):
    server.faults = {1: send_status(status)}
    with pytest.raises(NonRetryableError) as error:
        post_completion(open_client())
    assert (error.value.status_code, len(server.calls)) == (status, 1)


def test_retry_after_delays_other_requests(server, open_client):
    server.faults = {1: send_status(429, Retry_After=0.5)}
    client = open_client(attempts=1)
    with pytest.raises(CrucibleError, match="HTTP 429"):
        post_completion(client)
    post_completion(client)
    assert server.call_times[1] - server.call_times[0] >= 0.49


def test_cancellation_interrupts_the_wait_for_a_retry(server, open_client):
    server.faults = {1: send_status(429, Retry_After=300)}
    client = open_client()
    with ThreadPoolExecutor() as executor:
        future = executor.submit(post_completion, client)
        while not (server.calls or future.done()):
            time.sleep(0.01)
        client.cancel_event.set()
        with pytest.raises(CrucibleError, match="was cancelled"):
            future.result(timeout=30)
    assert len(server.calls) == 1


def test_backoff_doubles_up_to_a_minute():
    assert [int(compute_backoff_seconds(index)) for index in range(8)] == [1, 2, 4, 8, 16, 32, 60, 60]
