"""A mock Responses API server on loopback, and a `codex` wrapper script that points the real CLI at it."""

import json
import shlex
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace


class ResponsesHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        state = self.server.state
        state.requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        reply = state.replies.pop(0)
        if isinstance(reply, int):
            return self._send_body(reply, "application/json", json.dumps({"error": {"message": "No such model"}}))
        content = [{"type": "output_text", "text": reply}]
        item = reply if isinstance(reply, dict) else {"type": "message", "role": "assistant", "content": content}
        events = [
            {"type": "response.created", "response": {"id": "r"}},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": {"id": "r"}},
        ]
        stream = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
        return self._send_body(200, "text/event-stream", stream)

    def _send_body(self, status, content_type, body):
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body.encode())))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


@contextmanager
def run_mock_server(codex_executable, directory):
    """Yield the server's state. Each element of `replies` is a message's text, an output item or an HTTP status."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), ResponsesHandler)
    server.state = SimpleNamespace(requests=[], replies=[], bin=directory / "bin", home=directory / "home")
    provider = f'{{name="mock", base_url="http://127.0.0.1:{server.server_port}/v1", wire_api="responses"}}'
    options = shlex.join(["-c", "model_provider=mock", "-c", f"model_providers.mock={provider}"])
    server.state.bin.mkdir()
    server.state.home.mkdir()
    wrapper = server.state.bin / "codex"
    wrapper.write_text(
        f"#!/bin/sh\nenv > {shlex.quote(str(directory / 'environment'))}\n"
        f"export CODEX_HOME={shlex.quote(str(server.state.home))}\n"
        f'exec {shlex.quote(codex_executable)} "$@" {options}\n'
    )
    wrapper.chmod(0o755)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    try:
        yield server.state
    finally:
        server.shutdown()
        server.server_close()
