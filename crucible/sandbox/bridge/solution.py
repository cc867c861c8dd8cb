"""The solution's process: it loads the program and answers the requests of the tests."""

import io
import os
import sys
from collections.abc import Callable
from typing import Any, NoReturn

from . import probes
from .handlers import create_handlers
from .inheritance import create_subclass, get_inherited_attribute
from .peer import Peer
from .proxies import is_instance, is_subclass, is_user_class


class _ForwardedOutput(io.TextIOBase):
    """Writes to the `sys.stdout` of the tests, which they may have redirected."""

    def __init__(self, peer: Peer) -> None:
        self._peer = peer

    def write(self, text: str) -> int:
        self._peer.send_request("write_output", text, synchronize=False)
        return len(text)


def serve_solution(job: dict[str, Any], prepare_process: Callable[[], None]) -> None:
    module = sys.modules["solution"] = type(sys)("solution")
    namespace = vars(module)

    def abort_run(status: str, detail: str) -> NoReturn:
        if status == "unsupported":
            peer.write_message([status, detail])
        os._exit(1)

    def load_solution() -> None:
        for source in job["sources"]:
            exec(compile(source, "solution", "exec"), namespace)
        if job["forwards_output"]:
            sys.stdout = _ForwardedOutput(peer)

    def find_definitions(names: tuple[str, ...]) -> tuple[tuple[str, object], ...]:
        return tuple((name, namespace[name]) for name in names if name in namespace)

    def bind_test_class(cls: type) -> None:
        if cls.__name__ in job["test_classes"]:
            namespace[cls.__name__] = cls
        if not is_user_class(cls) and cls.__module__ != "builtins":
            namespace.setdefault("isinstance", is_instance)
            namespace.setdefault("issubclass", is_subclass)

    peer = Peer(abort_run, first_key=1)
    peer.handlers = create_handlers() | {
        "load": load_solution,
        "find": find_definitions,
        "define": namespace.__setitem__,
        "create_subclass": create_subclass,
        "get_inherited_attribute": get_inherited_attribute,
        "compare": probes.compare_instances,
        "get_fields": probes.get_fields,
        "ignores_operand": probes.ignores_operand,
    }
    peer.on_class_received = bind_test_class
    prepare_process()
    peer.send_request("return")
