"""The tests' process: it runs the statements, and writes the report from which the host takes the verdict."""

import builtins
import errno
import importlib
import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NoReturn

from .handlers import create_restricted_handlers, record_opaque_argument
from .inheritance import create_super
from .operators import OperatorGuard
from .peer import Peer
from .proxies import is_duplicate_class, is_instance, is_proxy, is_subclass
from .values import SCALAR_TYPES


class TestRunner:
    def __init__(self, job: dict[str, Any]) -> None:
        self._job, self._report_descriptor = job, os.dup(2)
        self._passed_asserts: set[int] = set()
        self._definitions: dict[str, object] = {}
        self._has_started = False
        self._peer = peer = Peer(self._write_report, first_key=0)
        self._guard = OperatorGuard(peer)
        peer.handlers = create_restricted_handlers(peer) | {"write_output": _write_output}
        peer.on_object_exported = lambda value: record_opaque_argument(peer, value)
        peer.apply_operator = self._guard.apply_operator
        peer.allows_stop_iteration = any("StopIteration" in source for _, source in job["statements"])

    def run_tests(self, prepare_process: Callable[[], None]) -> NoReturn:
        prepare_process()
        self._peer.wait_for_start()
        self._has_started, stage = True, "loading the solution"
        try:
            scope = self._create_scope()
            unshared_classes = list(self._job["record_classes"])
            for line, source in self._job["statements"]:
                stage = f"line {line} of the tests"
                exec(compile(source, "tests", "exec"), scope)
                for name in [name for name in unshared_classes if isinstance(scope.get(name), type)]:
                    self._peer.send_request("define", name, scope[name])
                    unshared_classes.remove(name)
            stage = "after the tests"
            self._guard.verify_assumptions()
        except BaseException as error:
            self._report_failure(f"{stage}: {_format_error(error)}", self._find_limitation(error))
        self._write_report("finished", "")

    def _create_scope(self) -> dict[str, Any]:
        required_names = tuple(self._job["required_names"])
        modules = {name: importlib.import_module(module) for name, module in self._job["modules"]}
        self._peer.send_request("load")
        definitions = dict(self._peer.send_request("find", required_names))
        self._definitions = {name: definitions[name] for name in required_names if name in definitions}
        imported = {name: getattr(importlib.import_module(module), name) for name, module in self._job["helpers"]}
        if missing := [
            name for name in required_names if name not in definitions | imported and not hasattr(builtins, name)
        ]:
            self._write_report("failed", f"the solution does not define {', '.join(missing)}")
        self._guard.register_tested_classes(self._definitions.items())
        return {
            "isinstance": self._is_instance,
            "issubclass": is_subclass,
            "super": create_super,
            **imported,
            **self._definitions,
            **modules,
            "__name__": "__main__",
            "__asserted__": self._record_assert,
            "__asserting__": self._record_assertion_call,
        }

    def _is_instance(self, value: object, expected: Any) -> bool:
        if is_duplicate_class(type(value), expected):
            self._write_report("unsupported", f"isinstance compares two classes named {expected.__name__}")
        return is_instance(value, expected)

    def _record_assert(self, index: int, line: int, outcome: object) -> None:
        self._peer.reject_aliased_write()
        if not outcome:
            self._report_failure(f"line {line} of the tests: AssertionError")
        self._passed_asserts.add(index)

    @contextmanager
    def _record_assertion_call(self, index: int, line: int) -> Iterator[None]:
        try:
            yield
        except AssertionError:
            self._record_assert(index, line, False)
        self._record_assert(index, line, True)

    def _find_limitation(self, error: BaseException) -> str | None:
        """Return the limitation of the sandbox that may have caused `error`, if any."""
        if isinstance(error, ModuleNotFoundError):
            return "the sandbox has only the standard library and NumPy"
        if isinstance(error, OSError) and error.errno == errno.ENOSYS:
            return "the sandbox allows no sockets or child processes"
        if error is self._peer.last_remote_error:
            names = self._job["test_classes"] if isinstance(error, NameError) else ()
            if any(f"'{name}'" in str(error) for name in names):
                return "the solution used a class of the tests before it received that class"
            return None
        traceback = error.__traceback__
        while traceback and traceback.tb_next:
            traceback = traceback.tb_next
        frame = traceback and traceback.tb_frame
        is_library_error = frame and frame.f_code.co_filename != "tests" and not isinstance(error, AssertionError)
        if frame and is_library_error and any(map(is_proxy, frame.f_locals.values())):
            return "a library function rejected a proxy of the solution's object"
        return None

    def _report_failure(self, detail: str, limitation: str | None = None) -> NoReturn:
        with suppress(BaseException):
            self._peer.reject_aliased_write()
            self._guard.verify_assumptions()
            limitation = limitation or self._find_rebound_global()
        if limitation := limitation or next(iter(self._peer.limitations), None):
            self._write_report("unsupported", f"{detail[:200]} ({limitation})")
        self._write_report("failed", detail)

    def _find_rebound_global(self) -> str | None:
        names = tuple(name for name, value in self._definitions.items() if type(value) in SCALAR_TYPES)
        for name, value in self._peer.send_request("find", names) if names else ():
            if repr(value) != repr(self._definitions[name]):
                return f"the tests read {name} as it was after loading, and the solution has changed it"
        return None

    def _write_report(self, status: str, detail: str) -> NoReturn:
        status = status if self._has_started else "unstarted"
        report = {"status": status, "detail": detail[:300], "passed_asserts": sorted(self._passed_asserts)}
        os.write(self._report_descriptor, json.dumps(report).encode())
        os._exit(0)


def _write_output(text: str) -> None:
    sys.stdout.write(str(text))


def _format_error(error: BaseException) -> str:
    message = ""
    with suppress(Exception):
        message = str(error)
    return f"{type(error).__name__}{': ' * bool(message)}{message}"
