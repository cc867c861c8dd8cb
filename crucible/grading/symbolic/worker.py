"""The subprocess that runs sympy. It reads requests from stdin and writes replies to stdout, as JSON Lines."""

import json
import os
import resource
import signal
import sys
from collections.abc import Callable

from crucible.grading.symbolic.equality import are_answers_equal
from crucible.grading.symbolic.forms import compute_forms

MEMORY_LIMIT_BYTES = 1 << 30
FUNCTIONS: dict[str, Callable[..., object]] = {"are_answers_equal": are_answers_equal, "compute_forms": compute_forms}


def start_parent_watchdog(parent_pid: int) -> None:
    """Exit when the process `parent_pid` exits.

    This uses a timer signal, which interrupts big-integer arithmetic. A thread would never acquire the GIL.
    """

    def exit_if_orphaned(*_: object) -> None:
        if os.getppid() != parent_pid:
            os._exit(0)

    signal.signal(signal.SIGALRM, exit_if_orphaned)
    signal.setitimer(signal.ITIMER_REAL, 0.5, 0.5)


def send_message(**message: object) -> None:
    print(json.dumps(message), flush=True)


def main(parent_pid: int) -> None:
    start_parent_watchdog(parent_pid)
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_LIMIT_BYTES, MEMORY_LIMIT_BYTES))
    sys.set_int_max_str_digits(0)  # The client's timeout already bounds the cost of integer conversion.
    compute_forms(r"x + \sqrt{2}")  # Trigger sympy's lazy imports before the first request's timeout starts.
    send_message(ready=True)
    for line in sys.stdin:
        function_name, *arguments = json.loads(line)
        try:
            send_message(result=FUNCTIONS[function_name](*arguments))
        except MemoryError, OverflowError:  # OverflowError: an integer's size exceeds the maximum allocation.
            send_message(out_of_memory=True)
    signal.setitimer(signal.ITIMER_REAL, 0)


if __name__ == "__main__":
    main(int(sys.argv[1]))
