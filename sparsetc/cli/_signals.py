"""Stop at once on Ctrl-C or `kill`, wherever the work is.

KeyboardInterrupt is not enough: Python raises it only after a factorisation or another long call
has returned, and numba's compiler can swallow it.
"""

import os
import signal
import socket
import threading
from contextlib import suppress

from sparsetc._runtime.atomic import discard_drafts

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)

_stopping = threading.RLock()


def exit_on_signals() -> None:
    """For the rest of this process's life."""
    sender, receiver = socket.socketpair()
    sender.setblocking(False)
    signal.set_wakeup_fd(sender.detach())
    for number in STOP_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:  # a shell's background jobs ignore Ctrl-C
            signal.signal(number, lambda received, _frame: _stop(received))
    threading.Thread(target=_watch, args=(receiver,), daemon=True).start()


def _watch(receiver: socket.socket) -> None:
    while received := receiver.recv(1):
        if received[0] in STOP_SIGNALS:
            _stop(received[0])


def _stop(number: int) -> None:
    with _stopping:
        discard_drafts()
        with suppress(OSError):
            os.write(2, b"\n" * os.isatty(2) + b"sparsetc: interrupted\n")
        os._exit(128 + number)
