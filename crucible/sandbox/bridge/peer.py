"""One end of the connection. Messages are JSON lines, and a request may be answered by a nested request."""

import _thread
import importlib
import itertools
import json
import os
import sys
from collections.abc import Callable, Coroutine, Mapping
from typing import Any, NoReturn

from .aliases import ALIASED_WRITE, AliasTracker, find_aliases
from .codec import Codec
from .proxies import ProxyType

MAX_MESSAGE_BYTES = 2**24
_EXTRA_STACK_FRAMES = 4000


class Peer:
    def __init__(self, abort_run: Callable[[str, str], NoReturn], first_key: int) -> None:
        """`abort_run` takes a status and a detail and ends the process, so that no test can catch a protocol error."""
        self.abort_run = abort_run
        self.codec = Codec(self, first_key)
        self._aliases = AliasTracker(self.codec.containers)
        self.handlers: Mapping[str, Callable[..., object]] = {}
        self.apply_operator: Callable[..., object] | None = None
        """If set, it replaces the forwarding of binary operators."""
        self.on_class_received: Callable[[type], None] = lambda cls: None
        self.on_object_exported: Callable[[object], None] = lambda value: None
        self.allows_stop_iteration = True
        self.limitations: list[str] = []
        """The ways in which this run has differed from a run in one process."""
        self.classes_with_computed_attributes: set[type] = {ProxyType}
        self.memo_keys = itertools.count()
        self.last_remote_error: BaseException | None = None
        self.is_decoding = False
        self._input, self._output = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        self._lock = _thread.RLock()
        self._async_runner: Any = None

    def send_request(self, operation: str, *arguments: object, synchronize: bool = True) -> Any:
        """Run `operation` in the other process. Without `synchronize`, it must run no code that reads a container."""
        with self._lock:
            self._send_message(operation, arguments, synchronize and not self.is_decoding)
            kind, content = self._serve_until_reply()
        if kind == "return":
            return content
        is_next = operation == "special" and arguments[1] == "__next__"
        if isinstance(content, StopIteration) and not (is_next or self.allows_stop_iteration):
            # It would end a `map` in the tests early, and `all` of an empty iterator is true.
            content = RuntimeError("the solution raised StopIteration")
        self.last_remote_error = content
        raise content

    def wait_for_start(self) -> None:
        with self._lock:
            self._serve_until_reply()

    def run_coroutine(self, coroutine: Coroutine[Any, Any, object]) -> object:
        self._async_runner = self._async_runner or importlib.import_module("asyncio").Runner()
        return self._async_runner.run(coroutine)

    def reject_aliased_write(self) -> None:
        """Abort if this process has modified an array whose original shares memory with another shared array."""
        if self._aliases.has_aliased_write():
            self.abort_run("unsupported", ALIASED_WRITE)

    def write_message(self, message: list[Any]) -> None:
        line = json.dumps(message).encode() + b"\n"
        if len(line) > MAX_MESSAGE_BYTES:
            self.abort_run(
                "unsupported", f"a message is too long: {len(line):,} bytes of at most {MAX_MESSAGE_BYTES:,}"
            )
        try:
            self._output.write(line)
            self._output.flush()
        except OSError:
            self.abort_run("failed", "the solution's process ended")

    def _serve_until_reply(self) -> tuple[str, Any]:
        while True:
            kind, content, synchronize = self._receive_message()
            if kind in ("return", "raise"):
                return kind, content
            # The handler may start threads that make requests of their own.
            self._lock.release()
            try:
                kind, content = "return", self.handlers[kind](*content)
            except Exception as error:
                kind, content = "raise", error
            finally:
                self._lock.acquire()
            self._send_message(kind, content, synchronize)
            del content

    def _send_message(self, kind: str, content: object, synchronize: bool) -> None:
        codec, containers = self.codec, self.codec.containers
        recursion_limit = sys.getrecursionlimit()
        sys.setrecursionlimit(recursion_limit + _EXTRA_STACK_FRAMES)
        try:
            if synchronize:
                self.reject_aliased_write()
            known_count = len(containers.by_key)
            changed_keys = containers.find_changed() if synchronize else []
            updates = [[key, codec.encode_items(containers.by_key[key].get_contents())] for key in changed_keys]
            encoded = codec.encode_value(content)
            new_keys = itertools.islice(reversed(containers.by_key), len(containers.by_key) - known_count)
            aliases = find_aliases(containers, new_keys)
            released_keys = list(containers.release_unreferenced()) if synchronize else []
            self.write_message([kind, encoded, synchronize, updates, released_keys, aliases, self.limitations[:1]])
        except Exception as error:
            self.abort_run("unsupported", f"a value cannot be sent between the processes: {error!r}")
        finally:
            sys.setrecursionlimit(recursion_limit)

    def _receive_message(self) -> tuple[str, Any, bool]:
        line = self._input.readline(MAX_MESSAGE_BYTES)
        if not line:
            self.abort_run("failed", "the solution's process ended")
        was_decoding, self.is_decoding = self.is_decoding, True
        recursion_limit = sys.getrecursionlimit()
        sys.setrecursionlimit(recursion_limit + _EXTRA_STACK_FRAMES)
        try:
            kind, encoded, synchronize, updates, released_keys, aliases, limitations = self._parse_message(line)
            try:
                content = self._apply_message(encoded, updates, released_keys)
                self._aliases.add_pairs(aliases)
            except Exception as error:
                self.abort_run("unsupported", f"a value cannot be rebuilt in the other process: {type(error).__name__}")
            self.limitations = self.limitations or limitations
        finally:
            self.is_decoding = was_decoding
            sys.setrecursionlimit(recursion_limit)
        if kind == "raise" and not issubclass(type(content), Exception):
            self.abort_run("failed", "the solution's reply is malformed")
        return kind, content, bool(synchronize)

    def _parse_message(self, line: bytes) -> list[Any]:
        try:
            message = json.loads(line)
        except ValueError, RecursionError:
            message = None
        match message:
            case ["unsupported", str(detail)]:
                self.abort_run("unsupported", detail)
            case [str(kind), _, _, _, _, _, [] | [str()]] if kind in ("return", "raise", *self.handlers):
                return message
        return self.abort_run("failed", "the solution's reply is malformed")

    def _apply_message(self, encoded: Any, updates: list[Any], released_keys: list[int]) -> Any:
        containers = self.codec.containers
        for key, items in updates:
            containers.by_key[key].set_contents(self.codec.decode_items(items))
        content = self.codec.decode_value(encoded)
        for key in released_keys:
            containers.remove_container(key)
        return content
