"""A seccomp filter that denies the system calls which would evade the resource limits.

The limits apply to each process, so a solution may create threads but no second process. They also exclude the
kernel memory of shared segments, message queues and sockets.
"""

import errno
import platform
import struct

from crucible.core import CrucibleError

_ARCHITECTURES = {"x86_64": (0, 0xC000003E), "aarch64": (1, 0xC00000B7)}
"""The index into each pair of system call numbers below, and the kernel's `AUDIT_ARCH` value."""
_CLONE = (56, 220)
_DENIED_SYSCALLS = {
    "fork": (57, None),
    "vfork": (58, None),
    "clone3": (435, 435),
    "unshare": (272, 97),
    "ptrace": (101, 117),
    "memfd_create": (319, 279),
    "memfd_secret": (447, 447),
    "shmget": (29, 194),
    "semget": (64, 190),
    "msgget": (68, 186),
    "add_key": (248, 217),
    "request_key": (249, 218),
    "keyctl": (250, 219),
    "io_uring_setup": (425, 425),
    "socket": (41, 198),
}
# A BPF instruction is (opcode, instructions to skip if true, instructions to skip if false, operand).
_LOAD, _IF_EQUAL, _IF_AT_LEAST, _IF_BIT, _RETURN = 0x20, 0x15, 0x35, 0x45, 0x06
# Offsets into `struct seccomp_data`.
_NUMBER, _ARCHITECTURE, _FIRST_ARGUMENT = 0, 4, 16
_X32_SYSCALL_BIT, _CLONE_THREAD = 0x40000000, 0x10000
# On ENOSYS from clone3, the C library falls back to clone, whose flags a filter can read.
_DENY, _ALLOW = (_RETURN, 0, 0, 0x00050000 | errno.ENOSYS), (_RETURN, 0, 0, 0x7FFF0000)


def compile_seccomp_filter() -> bytes:
    """Return the BPF program for this machine's architecture, as `bwrap --seccomp` reads it."""
    if (machine := platform.machine()) not in _ARCHITECTURES:
        raise CrucibleError(f"The sandbox requires the architecture {' or '.join(_ARCHITECTURES)}; got {machine}.")
    index, architecture = _ARCHITECTURES[machine]
    program = [(_LOAD, 0, 0, _ARCHITECTURE), (_IF_EQUAL, 1, 0, architecture), _DENY]
    program += [(_LOAD, 0, 0, _NUMBER), (_IF_AT_LEAST, 0, 1, _X32_SYSCALL_BIT), _DENY]
    for number in filter(None, (numbers[index] for numbers in _DENIED_SYSCALLS.values())):
        program += [(_IF_EQUAL, 0, 1, number), _DENY]
    program += [(_IF_EQUAL, 0, 3, _CLONE[index]), (_LOAD, 0, 0, _FIRST_ARGUMENT), (_IF_BIT, 1, 0, _CLONE_THREAD)]
    return b"".join(struct.pack("HBBI", *instruction) for instruction in [*program, _DENY, _ALLOW])
