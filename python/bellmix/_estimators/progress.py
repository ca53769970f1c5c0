"""What a fit shows under `verbose`."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from bellmix._capi import Event, Progress
from bellmix._capi.computation import Listener

_PATIENCE = 2.0  # seconds


@contextmanager
def show_progress(verbose: int, interval: int, max_iter: int | str) -> Iterator[Listener]:
    """Keep a bar on standard error, and print every `interval`th iteration on standard output."""
    from tqdm.auto import tqdm  # not sooner: in a notebook without widgets, the import warns

    began = time.perf_counter()

    def say(line: str, progress: Progress) -> None:
        if verbose > 1 and progress.n_iter > 0:
            line += (
                f": lower bound {progress.lower_bound:.5f}, change {progress.change:.3g},"
                f" {time.perf_counter() - began:.3f} s"
            )
        bar.write(line)

    def listen(progress: Progress) -> None:
        if progress.event == Event.STARTED:
            bar.reset()
            say(f"Initialization {progress.restart}", progress)
        elif progress.event == Event.ITERATION:
            bar.set_postfix_str(f"lower bound {progress.lower_bound:.5f}", refresh=False)
            bar.update()
            if progress.n_iter % interval == 0:
                say(f"  Iteration {progress.n_iter}", progress)
        elif progress.event == Event.FINISHED:
            outcome = "converged" if progress.converged else "did not converge"
            say(f"Initialization {outcome} in {progress.n_iter} iterations", progress)

    with tqdm(total=None if isinstance(max_iter, str) else max_iter, desc="EM", leave=False) as bar:
        yield listen


@contextmanager
def show_work(name: str, verbose: int) -> Iterator[Listener]:
    """Keep a bar on standard error: at once if verbose, or else after a while, where it is seen."""
    bar, began = None, time.monotonic()

    def listen(progress: Progress) -> None:
        nonlocal bar
        if bar is None and (verbose or time.monotonic() - began > _PATIENCE):
            from tqdm.auto import tqdm  # not sooner: in a notebook without widgets, it warns

            hidden = False if verbose or "ipykernel" in sys.modules else None  # unless a terminal
            layout = "{l_bar}{bar}| {elapsed}"
            bar = tqdm(total=100, desc=name, bar_format=layout, leave=False, disable=hidden)
        if bar is not None:
            bar.update(int(100 * progress.done) - bar.n)

    listen(Progress())
    try:
        yield listen
    finally:
        if bar is not None:
            bar.close()
