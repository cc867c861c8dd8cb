"""A loopback server with vLLM's API and the chat API. A response depends only on its request, or on a set fault."""

import json
import random
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class MockModelServer:
    def __init__(self, name, tokenizer, context_length=256):
        self.name, self.tokenizer, self.context_length, self.port = name, tokenizer, context_length, 0
        self.faults = {}
        """By completion request number, from 1: a function that responds, given the handler and the normal response."""
        self.edit_response = lambda response: response
        self.calls, self.call_times, self.authorizations = [], [], set()
        self.request_headers = []
        self.active_count = self.max_active_count = 0
        self.lock, self.stopped = threading.Lock(), threading.Event()
        self.start()

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}/v1"

    def start(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), RequestHandler)
        self._server.mock, self.port = self, self._server.server_port
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self):
        self._server.shutdown()
        self._server.socket.close()

    def build_response(self, path, body):
        if path == "/v1/models":
            return {"data": [{"id": self.name, "max_model_len": self.context_length}]}
        if path == "/version":
            return {"version": "mock"}
        if path == "/tokenize":
            return {"tokens": self.encode(body["prompt"])}
        rng = random.Random(json.dumps(body, sort_keys=True))
        text = f"Well.\n\nIt is {rng.randint(1, 3)}."
        logprobs = {"Y": -rng.random(), "N": -rng.random()}
        if path == "/v1/chat/completions":
            top_logprobs = [{"token": label, "logprob": value} for label, value in logprobs.items()]
            choice = {
                "message": {"content": text},
                "logprobs": {"content": [{"logprob": -1, "top_logprobs": top_logprobs}]},
            }
            return self._build_completion(choice, len(json.dumps(body["messages"])), len(text))
        if "logprob_token_ids" in body:
            top_logprobs = {f"token_id:{self.encode(label)[0]}": value for label, value in logprobs.items()}
            return self._build_completion({"logprobs": {"top_logprobs": [top_logprobs]}}, len(body["prompt"]), 1)
        tokens = [*self.encode(text), self.tokenizer.eos_token_id]
        if body["stop"]:
            is_continuation = self.tokenizer.decode(body["prompt"]).endswith("Well.\n\n")
            tokens = tokens[7:] if is_continuation else tokens[:7]
        choice = {"token_ids": tokens, "logprobs": {"token_logprobs": [-0.5] * len(tokens)}}
        return self._build_completion(choice, len(body["prompt"]), len(tokens))

    def encode(self, text):
        return self.tokenizer.encode(text, add_special_tokens=False)

    def _build_completion(self, choice, prompt_tokens, completion_tokens):
        usage = {"prompt_tokens": prompt_tokens, "completion_tokens": completion_tokens}
        return self.edit_response({"model": self.name, "choices": [choice | {"finish_reason": "stop"}], "usage": usage})


class RequestHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.do_POST()

    def do_POST(self):
        server = self.server.mock
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        with server.lock:
            response, fault = server.build_response(self.path, body), None
            server.request_headers.append({name.lower(): value for name, value in self.headers.items()})
            server.authorizations.add(self.headers["Authorization"])
            if self.path.endswith("completions"):
                server.calls.append(body)
                server.call_times.append(time.monotonic())
                fault = server.faults.get(len(server.calls))
            server.active_count += 1
            server.max_active_count = max(server.max_active_count, server.active_count)
        # Long enough for requests to overlap.
        time.sleep(0.002)
        with server.lock:
            server.active_count -= 1
        with suppress(ConnectionError):
            fault(self, response) if fault else self.send_json(response)

    def send_json(self, response, status=200, missing_bytes=0, **headers):
        data = response if isinstance(response, bytes) else json.dumps(response).encode()
        self.send_response(status)
        for name, value in {"Content_Length": len(data) + missing_bytes, **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *arguments):
        pass
