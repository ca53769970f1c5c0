"""Where a call runs, and how Ctrl-C and progress get out of it."""

import threading
from collections.abc import Callable, Generator, Iterable
from typing import Any

from bellmix._capi import Compute, Progress, ProgressFunction, c_string

Listener = Callable[[Progress], None]


def _relay(
    listener: Callable[[Any], None] | None, raised: list[BaseException]
) -> Generator[int, Any, None]:
    """Be a C callback: pass its struct on, and cancel the call on any exception.

    Python runs a pending signal handler as soon as it gets control. In a plain function that is
    before any `try`, and ctypes would drop the KeyboardInterrupt. A generator resumes inside its
    `try`. Sending None ends it.
    """
    try:
        while (pointer := (yield 0)) is not None:
            if listener:
                listener(pointer.contents)
    except GeneratorExit:
        return
    except BaseException as error:
        raised.append(error)
        while (yield 1) is not None:
            pass


class Callbacks:
    """A context for one call, which raises whatever its callbacks did."""

    def __init__(self) -> None:
        self.raised: list[BaseException] = []
        self._relay: Iterable[int] = ()

    def relay(self, listener: Callable[[Any], None] | None) -> Callable[[Any], int]:
        """A function for C to call with a pointer to the listener's struct."""
        self._relay = callback = _relay(listener, self.raised)
        next(callback)
        return callback.send

    def __exit__(self, *_: object) -> None:
        # End the generator here: a Ctrl-C that came while it was being collected would be lost.
        for _step in self._relay:
            pass
        if self.raised:
            raise self.raised.pop() from None


class Computation(Callbacks):
    """A context that gives the bmx_compute for one call."""

    def __init__(
        self, device: str | None, n_threads: int | None, listener: Listener | None = None
    ) -> None:
        super().__init__()
        self._compute = Compute(n_threads=n_threads or 0)
        if device is not None:
            self._compute.device = c_string(device)
        # Other threads get no signals, so they need not stop for the GIL.
        if listener or threading.current_thread() is threading.main_thread():
            self._compute.progress = ProgressFunction(self.relay(listener))

    def __enter__(self) -> Compute:
        if self.raised:
            raise self.raised.pop()
        return self._compute
