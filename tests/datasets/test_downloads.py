"""Downloading, caching and verifying a pinned benchmark file, against a loopback server."""

import hashlib
import socket
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from crucible.core import CrucibleError
from crucible.datasets import sources
from crucible.datasets.benchmarks import BENCHMARKS, is_benchmark_local, load_benchmark

CONTENT = b"id,question,answer\na,What is 1 + 1?,2\nb,What is 2 + 1?,3\n"
SHA256 = hashlib.sha256(CONTENT).hexdigest()


class FileHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.request_count += 1
        self.send_response(self.server.status)
        self.send_header("Content-Length", str(len(CONTENT)))
        self.end_headers()
        self.wfile.write(self.server.body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A server with the file of the benchmark `toy`, and an empty cache."""
    monkeypatch.delenv("CRUCIBLE_DATA", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("platformdirs.user_cache_dir", lambda name: tmp_path / "cache" / name)
    with HTTPServer(("127.0.0.1", 0), FileHandler) as server:
        server.status, server.body, server.request_count = 200, CONTENT, 0
        url = f"http://127.0.0.1:{server.server_port}/test.csv"
        monkeypatch.setitem(BENCHMARKS, "toy", sources.PinnedFile("toy.csv", url, SHA256))
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def load_golds():
    return [problem.gold for problem in load_benchmark("toy")]


def test_file_is_downloaded_once_and_cached(server, tmp_path, capsys):
    assert not is_benchmark_local("toy")
    assert load_golds() == load_golds() == ["2", "3"]
    assert server.request_count == 1
    assert is_benchmark_local("toy")
    assert (tmp_path / "cache/crucible/benchmarks/toy.csv").read_bytes() == CONTENT
    assert not capsys.readouterr().out


def test_corrupt_cached_file_is_not_local_and_is_downloaded_again(server):
    load_golds()
    (sources.get_cache_directory() / "toy.csv").write_bytes(CONTENT.replace(b",2", b",9"))
    assert not is_benchmark_local("toy")
    assert load_golds() == ["2", "3"]
    assert server.request_count == 2


@pytest.mark.parametrize(
    ("status", "body", "message"),
    [
        (200, CONTENT.replace(b",2", b",9"), f"is not the pinned toy file: .*expected {SHA256}"),
        (404, CONTENT, "Could not download .*404"),
        (200, CONTENT[:20], "Could not download .*IncompleteRead"),
    ],
    ids=["wrong hash", "not found", "truncated"],
)
def test_bad_response_raises_and_is_not_cached(server, status, body, message):
    server.status, server.body = status, body
    with pytest.raises(CrucibleError, match=f"{message}.*Set CRUCIBLE_DATA .* toy.csv"):
        load_golds()
    assert not list(sources.get_cache_directory().iterdir())


def test_unresponsive_server_times_out(server, monkeypatch):
    monkeypatch.setattr(sources, "DOWNLOAD_TIMEOUT_SECONDS", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/test.csv"
        monkeypatch.setitem(BENCHMARKS, "toy", replace(BENCHMARKS["toy"], url=url))
        with pytest.raises(CrucibleError, match=r"Could not download .*timed out"):
            load_golds()


def test_unusable_cache_directory_raises(server, tmp_path):
    (tmp_path / "cache").write_text("a file")
    assert not is_benchmark_local("toy")
    with pytest.raises(CrucibleError, match=r"Not a directory.*Set CRUCIBLE_DATA"):
        load_golds()


def test_data_directory_is_verified_and_never_written_or_bypassed(server, tmp_path, monkeypatch):
    monkeypatch.setenv("CRUCIBLE_DATA", str(tmp_path))
    path = tmp_path / "toy.csv"
    assert not is_benchmark_local("toy")
    with pytest.raises(CrucibleError, match=r"Could not read .*toy\.csv"):
        load_golds()
    path.write_bytes(b"modified")
    with pytest.raises(CrucibleError, match=f"is not the pinned toy file: .*expected {SHA256}"):
        load_golds()
    assert path.read_bytes() == b"modified"
    path.write_bytes(CONTENT)
    assert is_benchmark_local("toy")
    assert load_golds() == ["2", "3"]
    assert server.request_count == 0


def test_sources_in_a_tuple_are_concatenated(server, monkeypatch):
    first = BENCHMARKS["toy"]
    load_golds()
    monkeypatch.setitem(BENCHMARKS, "toy", (first, replace(first, file="second.csv")))
    assert not is_benchmark_local("toy")
    assert load_golds() == ["2", "3", "2", "3"]
    assert is_benchmark_local("toy")
