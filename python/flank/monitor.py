"""One spindle's monitor. The methods that it inherits are the C API's, under the same names."""

from __future__ import annotations

import math
from collections.abc import Mapping

from flank import _runtime
from flank.errors import FlankError
from flank.model import Model
from flank.signals import Context
from flank.storage import PathLike, locked, read_whole, write_whole


class Monitor(_runtime.Monitor):
    """Takes blocks of samples x channels, and returns the events they bring about.

    `feed` works through a block at once. With two threads, one calls `push` and the other `poll`.
    A block is an array in the model's channel order, or a table whose columns name the channels.
    """

    def __init__(
        self,
        model: Model,
        *,
        max_tools: int = 256,
        ring_frames: int = 2**16,
        spare_bytes: int = 2**20,
        trace: bool = False,
    ) -> None:
        super().__init__(_native(model), ring_frames, max_tools, spare_bytes, trace)
        self.model = model

    def set_context(
        self, values: Mapping[str, float | str | None] | None = None, /, **named: float | str | None
    ) -> None:
        """Give every context value, by name, for the cuts that start from now on."""
        given, names = {**(values or {}), **named}, self.model.setup.context_names
        if set(given) != set(names):
            raise FlankError(f"the model's context is {names}, but got {list(given)}")
        self._set_context([_encode(c, given[c.name]) for c in self.model.setup.context])

    def set_limit(self, limit: float | None) -> None:
        """Replace the model's limit, in mm or as a share of life. None restores it."""
        if limit is not None:
            self.model.check_limit(limit)
        self._set_limit(limit)

    def swap_model(self, model: Model) -> None:
        """Go on with a retrained model, between cuts. Counts are kept and histories dropped."""
        self._swap_model(_native(model))
        self.model = model

    def save_state(self, path: PathLike) -> None:
        """Write every tool's counts and history. A kill leaves the old file or the new one.

        A file that `flank monitor` or LinuxCNC is using is refused.
        """
        with locked(path):
            write_whole(path, self.state())

    def restore_state(self, path: PathLike) -> None:
        state = read_whole(path, _runtime.MAX_MODEL_BYTES)
        try:
            self.restore(state)
        except FlankError as error:
            raise FlankError(f"{path}: {error}") from None

    def _in_channel_order(self, table: object) -> object:
        """The bindings call this for a block that has `columns`."""
        from flank.tables import in_channel_order

        return in_channel_order(table, self.model.setup.channels)


def _native(model: Model) -> _runtime.Model:
    if not isinstance(model, Model):
        raise TypeError(f"expected a model, as flank.load returns, not {type(model).__name__}")
    return model._native


def _encode(context: Context, value: float | str | None) -> float:
    if value is None:
        return math.nan
    if context.categories:
        return context.categories.index(value) if value in context.categories else -1
    try:
        return float(value)
    except ValueError:
        raise FlankError(f"the context {context.name} is a number, but got {value!r}") from None
