"""Binary operators on the solution's objects, as the tests' process evaluates them.

An operand that the tests created may be an expected value. It is not sent before the tests end, and the solution's
result for it never produces a pass.
"""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any, NoReturn

from .peer import Peer
from .proxies import ProxyType, get_library_class, is_duplicate_class, is_proxy

_COMPARING_METHODS = {"__sub__", "__rsub__", "__lt__", "__le__", "__gt__", "__ge__"}


class OperatorGuard:
    def __init__(self, peer: Peer) -> None:
        self._peer = peer
        self._tested_classes: set[type] = set()
        self._assumptions: list[tuple[object, str, object, bool, bool]] = []
        """Each proxy, method and operand evaluated without the solution, the result, and whether it was in a test."""
        self._matching_containers: dict[type, object] = {}
        self._compared_pairs: set[tuple[int, int]] = set()

    def register_tested_classes(self, definitions: Iterable[tuple[str, Any]]) -> None:
        """The operators of a class that the tests name are under test, so their operands are arguments.

        The name must be capitalized: a solution could define any function of the tests as a class.
        """
        self._tested_classes = {value for name, value in definitions if name[0].isupper() and type(value) is ProxyType}

    def apply_operator(self, proxy: Any, method: str, operand: Any, *arguments: object) -> Any:
        if method in ("__eq__", "__ne__"):
            return self._is_equal(proxy, operand) == (method == "__eq__")
        is_tested = not self._tested_classes.isdisjoint(type(proxy).__mro__)
        if is_proxy(operand) or (is_tested and method not in _COMPARING_METHODS):
            result = self._peer.send_request("special", proxy, method, (operand, *arguments), ())
            if method == "__contains__" and result:
                self._matching_containers.setdefault(type(proxy), proxy)
            return result
        if method == "__contains__" and any("__iter__" in vars(cls) for cls in type(proxy).__mro__):
            return self._assume_result(proxy, method, operand, operand in iter(proxy))
        return self._reject_operator(proxy, method, operand)

    def _assume_result(self, proxy: object, method: str, operand: object, result: bool) -> bool:
        self._assumptions.append((proxy, method, operand, result, not self._compared_pairs))
        return result

    def _is_equal(self, proxy: Any, operand: Any) -> bool:
        if not is_proxy(operand):
            if get_library_class(type(proxy)) is type(operand):
                self._reject_operator(proxy, "__eq__", operand)
            builtin_base: Any = next(cls for cls in type(proxy).__mro__ if type(cls) is not ProxyType)
            if builtin_base is object and is_duplicate_class(type(proxy), type(operand)):
                self._reject_operator(proxy, "__eq__", operand)
            return self._assume_result(proxy, "__eq__", operand, builtin_base.__eq__(proxy, operand) is True)
        is_equal, status, reason = self._peer.send_request("compare", proxy, operand)
        if status:
            self._peer.abort_run("unsupported" if status == "unsupported" else "failed", str(reason))
        if is_equal is True and proxy is not operand:
            self._compare_fields(proxy, operand)
        return is_equal is True

    def _compare_fields(self, left: object, right: object) -> None:
        """Compare the attributes of two equal objects under this guard, which detects an always-equal attribute."""
        if (pair := (id(left), id(right))) in self._compared_pairs:
            return
        self._compared_pairs.add(pair)
        left_fields, right_fields = (dict(self._peer.send_request("get_fields", owner)) for owner in (left, right))
        for name in left_fields.keys() & right_fields.keys():
            with suppress(Exception):
                bool(left_fields[name] == right_fields[name])
        self._compared_pairs.remove(pair)

    def _reject_operator(self, proxy: object, method: str, operand: object) -> NoReturn:
        name = f"{type(proxy).__name__}.{method}"
        if self._peer.send_request("ignores_operand", proxy, method):
            self._peer.abort_run("failed", f"{name} ignores its operand")
        self._peer.abort_run(
            "unsupported", f"{name} would decide a test, given a {type(operand).__name__} of the tests"
        )

    def verify_assumptions(self) -> None:
        """After the tests end, abort if the solution's operators disagree with a result that the tests relied on."""
        for proxy in self._matching_containers.values():
            if self._peer.send_request("ignores_operand", proxy, "__contains__"):
                self._peer.abort_run("failed", f"{type(proxy).__name__}.__contains__ ignores its operand")
        for proxy, method, operand, assumed, is_explicit in list(self._assumptions):
            name = f"{type(proxy).__name__}.{method}"
            try:
                result = self._peer.send_request("special", proxy, method, (operand,), ())
                if (result is not NotImplemented and bool(result)) == assumed:
                    continue
            except Exception as error:
                if not is_explicit:
                    continue
                self._peer.abort_run("failed", f"{name} raised {type(error).__name__}")
            self._reject_operator(proxy, method, operand)
