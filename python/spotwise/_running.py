"""Runs the compiled code in a thread, so that the calling one is free to show progress and to hear Ctrl-C."""

import queue
import sys
import time
import warnings
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import TypeAlias, TypeVar

from tqdm import tqdm

from ._core import EventKind, InputError, reword

T = TypeVar("T")
Setting: TypeAlias = str | float | bool | Collection[str] | None
_LOGGED_SECONDS = 10  # a log hears only of stages that take so long


class SpotwiseWarning(UserWarning):
    """Something in the data or the fit that deserves a look."""


def _as_text(name: str, value: Setting) -> str:
    if name == "exclude_genes" and isinstance(value, Collection) and not isinstance(value, str):
        return "\n".join(map(str, value))
    return str(value).lower() if name == "unconstrained" else str(value)


def name_options(options: Mapping[str, Setting]) -> dict[str, str]:
    """As the command spells them. None stands for the default."""
    return {name.replace("_", "-"): _as_text(name, value) for name, value in options.items() if value is not None}


class Watcher:
    """Of one call. The compiled code reads `threads` and `cancelled`, calls `tell`, and sets `choices`."""

    def __init__(self, threads: int | None, progress: bool) -> None:
        self.threads = threads or 0
        self.cancelled = False
        self.choices: list[str] = []
        self.warnings: list[str] = []
        self._progress = progress
        self._start = time.monotonic()
        self._events: queue.SimpleQueue[tuple[EventKind, str, float] | None] = queue.SimpleQueue()

    def tell(self, kind: EventKind, text: str, amount: float) -> None:
        self._events.put((kind, text, amount))

    def run(self, work: Callable[["Watcher"], T]) -> T:
        with ThreadPoolExecutor(1) as thread:
            try:
                outcome = thread.submit(work, self)
                outcome.add_done_callback(lambda _: self._events.put(None))
                self._show_events()
            finally:
                self.cancelled = True
        try:
            result = outcome.result()
        except InputError as error:
            raise InputError(reword(str(error))) from None
        self.choices = [reword(text) for text in self.choices]
        for text in self.warnings:
            warnings.warn(text, SpotwiseWarning, stacklevel=3)
        return result

    def sum_up(self, summary: str) -> None:
        if self._progress:
            print(f"spotwise: {summary} ({time.monotonic() - self._start:.1f} s)", file=sys.stderr)

    def _show_events(self) -> None:
        has_bar = self._progress and (getattr(sys.stderr, "isatty", bool)() or "ipykernel" in sys.modules)
        layout = "{desc:<24}|{bar:25}| {elapsed}"
        with tqdm(desc="spotwise", total=1.0, bar_format=layout, disable=not has_bar, leave=False) as bar:
            while event := self._next_event():
                kind, text, amount = event
                if kind is EventKind.WARNING:
                    self.warnings.append(reword(text))
                elif has_bar and kind in (EventKind.STAGE_BEGINS, EventKind.PROGRESS):
                    bar.n = amount
                    bar.set_description_str(f"spotwise: {text}")
                elif self._progress and not has_bar and kind is EventKind.STAGE_ENDS and amount >= _LOGGED_SECONDS:
                    print(f"spotwise: {text} took {amount:.0f} s", file=sys.stderr)

    def _next_event(self) -> tuple[EventKind, str, float] | None:
        while True:
            try:
                return self._events.get(timeout=0.1)  # a signal that reaches another thread does not end the wait
            except queue.Empty:
                pass
