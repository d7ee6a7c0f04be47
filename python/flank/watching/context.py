"""Context given by hand, for recordings or a stream that has no table to give it."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from numpy.typing import ArrayLike

from flank.campaign.replaying import in_pieces
from flank.errors import FlankError
from flank.monitor import Monitor
from flank.recordings.spelling import suggest
from flank.signals import Context
from flank.watching.options import ContextValue

LOOKS_IN_A_CUT = 16


class Schedule:
    """Each context value, cut by cut. A setting keeps its last value.

    One that counts up, such as minutes in the cut, is unknown once its values run out: standing
    still, it would make a worn tool look new.
    """

    def __init__(
        self, monitor: Monitor, given: Mapping[str, ContextValue | Sequence[float]]
    ) -> None:
        fields = {field.name: field for field in monitor.model.setup.context}
        if unknown := [name for name in given if name not in fields]:
            hint = suggest(unknown[0], fields)
            raise FlankError(f"the model has no context {unknown[0]!r}; {hint}")
        self._monitor, self._cuts_before = monitor, 0
        self._values = {name: _values(fields[name], value) for name, value in given.items()}
        most = monitor.model.sections["known.context"][1] if fields else ()
        self._clocks = [name for name, top in zip(fields, most, strict=True) if math.isinf(top)]
        self.missing = [name for name in fields if name not in given]

    def start(self) -> None:
        """The current tool's next cut takes the first values."""
        self._cuts_before = self._monitor.status().cuts

    def notes(self) -> Iterator[str]:
        if self.missing:
            wanted = " ".join(f"--context {name}=..." for name in self.missing)
            yield f"Without {wanted} the advice is unknown."
        for name in self._clocks:
            if len(self._values.get(name, ())) == 1:
                yield (
                    f"{name} counts up, so one value holds for one cut; "
                    f'give a value a cut, as in --context "{name}=2 4 6".'
                )

    def at(self, cut: int) -> dict[str, ContextValue | None]:
        index = cut - self._cuts_before - 1
        context: dict[str, ContextValue | None] = dict.fromkeys(self.missing)
        for name, values in self._values.items():
            after_the_last = None if name in self._clocks else values[-1]
            context[name] = values[index] if index < len(values) else after_the_last
        return context

    def set_next(self) -> None:
        self._monitor.set_context(self.at(self._monitor.status().cuts + 1))

    def tap(self, blocks: Iterable[ArrayLike]) -> Iterator[ArrayLike]:
        """Pass the blocks on. A cut takes its context as it starts, so the next can then be set."""
        if not self._clocks and all(len(values) == 1 for values in self._values.values()):
            yield from blocks
            return
        for piece in in_pieces(blocks, self._monitor.model.cut_samples // LOOKS_IN_A_CUT):
            yield piece
            self.set_next()


def _values(field: Context, given: Any) -> list[ContextValue]:
    if field.categories:
        if given not in field.categories:
            hint = suggest(str(given), field.categories)
            raise FlankError(f"the model was not trained with {field.name} {given!r}; {hint}")
        return [given]
    items = given.split() if isinstance(given, str) else given
    try:
        numbers = [float(item) for item in (items if isinstance(items, Iterable) else [items])]
    except ValueError:
        numbers = []
    if not numbers or not all(map(math.isfinite, numbers)):
        raise FlankError(
            f"the context {field.name} takes a number such as 0.5, or one a cut with spaces "
            f"between, not {given!r}"
        )
    return [*numbers]
