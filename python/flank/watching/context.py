"""Context given by hand, for recordings or a stream that has no table to give it."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

from flank.errors import FlankError
from flank.model import Model
from flank.monitor import Monitor
from flank.recordings.spelling import suggest
from flank.signals import Context
from flank.watching.options import ContextValue


class Schedule:
    """Each context value, cut by cut. A setting keeps its last value.

    One that counts up, such as minutes in the cut, is unknown once its values run out: standing
    still, it would make a worn tool look new.
    """

    def __init__(
        self, monitor: Monitor, given: Mapping[str, ContextValue | Sequence[float]]
    ) -> None:
        fields = context_fields(monitor)
        if unknown := [name for name in given if name not in fields]:
            hint = suggest(unknown[0], fields)
            raise FlankError(f"the model has no context {unknown[0]!r}; {hint}")
        self._tool: str | None = None
        self._cuts_before = 0
        self._values = {name: _values(fields[name], value) for name, value in given.items()}
        models = monitor.model, *monitor.models.values()
        self._clocks = {name for model in models for name in clocks_of(model) if name in given}
        self.missing = [name for name in fields if name not in given]
        self.varies = bool(self._clocks) or any(len(v) > 1 for v in self._values.values())

    def start(self, tool: str | None, cuts_made: int) -> None:
        """This tool's next cut takes the first values. For any other they have run out."""
        self._tool, self._cuts_before = tool, cuts_made

    def leave(self, names: Collection[str]) -> None:
        """These come with the samples."""
        for name in names:
            self._values.pop(name, None)
        self.missing = [name for name in self.missing if name not in names]

    def remarks(self) -> Iterator[str]:
        if self.missing:
            wanted = " ".join(f"--context {name}=..." for name in self.missing)
            yield f"Without {wanted} the advice is unknown."
        for name in sorted(self._clocks):
            if len(self._values.get(name, ())) == 1:
                yield (
                    f"{name} counts up, so one value holds for one cut; "
                    f'give a value a cut, as in --context "{name}=2 4 6".'
                )

    def at(self, tool: str | None, cut: int) -> dict[str, ContextValue | None]:
        index = cut - self._cuts_before - 1 if tool == self._tool else -1
        context: dict[str, ContextValue | None] = {}
        for name, values in self._values.items():
            after_the_last = None if name in self._clocks else values[-1]
            context[name] = values[index] if 0 <= index < len(values) else after_the_last
        return context


def context_fields(monitor: Monitor) -> dict[str, Context]:
    """Those of all its models."""
    models = *monitor.models.values(), monitor.model
    return {field.name: field for model in models for field in model.setup.context}


def clocks_of(model: Model) -> tuple[str, ...]:
    """The context that counts up with use."""
    names = model.setup.context_names
    most = model.sections["known.context"][1] if names else ()
    return tuple(name for name, top in zip(names, most, strict=True) if math.isinf(top))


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
