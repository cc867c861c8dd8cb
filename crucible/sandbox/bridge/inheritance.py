"""Subclasses that the tests derive from a class of the solution.

The subclass is created in the solution's process, and its methods are proxies of the tests' functions.
"""

import builtins
import sys
import types
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .peer import Peer

_INTERPRETER_MEMBERS = {"__classcell__", "__classdictcell__", "__annotate_func__", "__orig_bases__", "__module__"}


def request_subclass(peer: Peer, name: str, bases: tuple[type, ...], namespace: dict[str, Any]) -> Any:
    """Return a proxy of the new class. Tests that then fail are unsupported: a class decorator sees only the proxy."""
    peer.limitations.append(f"{name} inherits from a class of the other process")
    members = tuple(member for member in namespace.items() if member[0] not in _INTERPRETER_MEMBERS)
    subclass = peer.send_request("create_subclass", name, bases, members)
    if cell := namespace.get("__classcell__"):
        cell.cell_contents = subclass
    return subclass


def create_subclass(name: str, bases: tuple[type, ...], members: tuple[tuple[str, object], ...]) -> type:
    return types.new_class(name, bases, exec_body=lambda namespace: namespace.update(members, __module__="solution"))


def get_inherited_attribute(cls: Any, instance: object, name: str) -> object:
    return getattr(super(cls, instance), name)


def create_super(*arguments: Any) -> Any:
    """Replace `super` in the tests. In a class of the solution's process, it looks up attributes there."""
    if not arguments:
        frame = sys._getframe(1)
        arguments = frame.f_locals["__class__"], frame.f_locals[frame.f_code.co_varnames[0]]
    peer = vars(arguments[0]).get("__peer__")
    if peer is None:
        return builtins.super(*arguments)

    class RemoteSuper:
        def __getattribute__(self, name: str) -> Any:
            return peer.send_request("get_inherited_attribute", *arguments, name)

    return RemoteSuper()
