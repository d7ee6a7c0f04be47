"""One spindle's monitor. Its methods are the C API's, under the same names."""

from __future__ import annotations

import math
from collections.abc import Mapping
from functools import partial
from typing import Any

from numpy.typing import ArrayLike

from flank import _runtime
from flank.errors import FlankError
from flank.events import Event, ReadingEvent, Status
from flank.files import PathLike, locked, read_whole, write_whole
from flank.model import Model
from flank.signals import MAX_NAME_BYTES, MAX_WEAR_MM, Channel, Context


class Monitor:
    """Takes blocks of samples x channels, and returns the events they bring about.

    `feed` works through a block at once. With two threads, one calls `push` and the other `poll`.
    A command acts just before the next sample, and its events come with the next block's.

    `max_tools` and `ring_frames` size the table of tools and the ring, and `spare_bytes` leaves
    room to swap in a larger model. `trace` and `entry_and_exit` ask for those kinds of event.
    """

    def __init__(
        self,
        model: Model,
        *,
        max_tools: int = 256,
        ring_frames: int = 2**16,
        spare_bytes: int = 2**20,
        trace: bool = False,
        entry_and_exit: bool = False,
    ) -> None:
        sizes = _native(model), ring_frames, max_tools, spare_bytes
        in_order = partial(_in_channel_order, model.setup.channels)
        self._native = _runtime.Monitor(*sizes, trace, entry_and_exit, in_order)
        self._feed = self._native.feeder()
        if type(self).feed is Monitor.feed:  # a call less for each block
            vars(self)["feed"] = self._feed
        self.model = model

    def feed(self, block: ArrayLike, /) -> list[Event]:
        """Work through an array in the model's channel order, or a table that names them."""
        return self._feed(block)

    def push(self, block: ArrayLike) -> bool:
        """Copy a block into the ring, for `poll`. False if it was full: a gap event follows."""
        return self._native.push(block)

    def poll(self) -> list[Event]:
        """Work through whatever has been pushed."""
        return self._native.poll()

    def new_tool(self, id: str, cuts_done: int = 0) -> None:
        """A fresh edge is in the spindle, or one that has made `cuts_done` cuts unwatched."""
        self._native.new_tool(_checked_id(id), cuts_done)

    def select_tool(self, id: str) -> None:
        """A known tool is back in the spindle. Any other id gets the advice `unknown`."""
        self._native.select_tool(_checked_id(id))

    def forget_tool(self, id: str) -> None:
        """A tool has left the shop: free its place."""
        self._native.forget_tool(_checked_id(id))

    def count_cuts(self, cuts: int) -> None:
        """The current tool made so many cuts unwatched. Even 0 settles an uncertain count."""
        self._native.count_cuts(cuts)

    def measured(self, wear_mm: float) -> ReadingEvent | None:
        """The current tool's flank wear, as read under a microscope. Returns the new belief.

        That may set the advice to change, or lift it. An implausible reading raises an error. With
        two threads, the one that polls may get the event instead.
        """
        if not 0 <= wear_mm <= MAX_WEAR_MM:
            raise FlankError(f"a reading is from 0 to {MAX_WEAR_MM} mm, not {wear_mm:g}")
        event = self._native.measured(wear_mm)
        if event and event.reason in ("no_tool", "too_many_tools"):
            raise FlankError("a reading needs a declared tool in the spindle")
        if event and event.reason == "implausible":
            is_low = event.estimate is not None and wear_mm < event.estimate
            cause = (
                "far below the estimate; if it is right, give it again"
                if is_low
                else "far past what training measured; give it in millimetres"
            )
            raise FlankError(f"a reading of {wear_mm:g} mm is {cause}")
        return event

    def relearn(self) -> None:
        """An operator has found the tool sound, and it is the process that has changed."""
        self._native.relearn()

    def set_context(
        self, values: Mapping[str, float | str | None] | None = None, /, **named: float | str | None
    ) -> None:
        """Give every context value, by name, for the cuts that start from now on."""
        given, names = {**(values or {}), **named}, self.model.setup.context_names
        if set(given) != set(names):
            raise FlankError(f"the model's context is {names}, but got {list(given)}")
        self._native.set_context([_encode(c, given[c.name]) for c in self.model.setup.context])

    def start_cut(self, within: int = 0) -> None:
        """Without a trigger, a cut starts here. With one, load must come `within` so many samples.

        0 stands for a cut's length. If none comes, the tool is missing.
        """
        self._native.start_cut(within)

    def set_gate(self, open: bool) -> None:
        """While the gate is closed, as for rapids, samples are counted and otherwise ignored."""
        self._native.set_gate(bool(open))

    def report_gap(self, samples: int) -> None:
        """So many samples were lost before they reached the monitor."""
        self._native.report_gap(samples)

    def stream_break(self) -> list[Event]:
        """The next sample does not follow the last. Ends any cut; samples count from 0 again."""
        self._native.stream_break()
        return self.poll()

    def status(self) -> Status:
        """The current tool's wear and advice, and the alarms that stand."""
        return self._native.status()

    def tools(self) -> list[Status]:
        """The status as it would be with each known tool in the spindle."""
        return self._native.tools()

    def acknowledge(self) -> None:
        """Clear the latched alarms."""
        self._native.acknowledge()

    def set_limit(self, limit: float | None) -> None:
        """Replace the model's limit, in mm or as a share of life. None restores it."""
        if limit is not None:
            self.model.check_limit(limit)
        self._native.set_limit(math.nan if limit is None else limit)

    def set_warning(self, cuts: int) -> None:
        """How many cuts before `change` the advice is `change_soon`. It starts at 2."""
        self._native.set_warning(cuts)

    def set_sensitivity(self, sensitivity: float) -> None:
        """Divides the guard's margins, so 2 alarms sooner. It starts at 1, and may be 0.1 to 10."""
        self._native.set_sensitivity(sensitivity)

    def check_clock(self, now_ns: int, timeout_ns: int) -> None:
        """Call now and then with a monotonic time. No sample for `timeout_ns` is a sensor fault."""
        self._native.check_clock(now_ns, timeout_ns)

    def swap_model(self, model: Model) -> None:
        """Go on with a retrained model, between cuts. Counts are kept and histories dropped."""
        self._native.swap_model(_native(model))
        self.model = model

    def state(self) -> bytes:
        """Every tool's counts and history, as `save_state` writes them."""
        return self._native.state()

    def restore(self, state: bytes) -> None:
        """Replace all tools with those of a saved state, between cuts."""
        self._native.restore(state)

    def save_state(self, path: PathLike) -> None:
        """Write every tool's counts and history. A kill leaves the old file or the new one.

        A file that `flank monitor` or LinuxCNC is using is refused.
        """
        with locked(path):
            write_whole(path, self.state())

    def restore_state(self, path: PathLike) -> None:
        """Replace all tools with those of a saved file, between cuts."""
        state = read_whole(path, _runtime.MAX_MODEL_BYTES)
        try:
            self.restore(state)
        except FlankError as error:
            raise FlankError(f"{path}: {error}") from None


def _in_channel_order(channels: tuple[Channel, ...], table: Any) -> ArrayLike:
    from flank.monitor.columns import in_channel_order

    return in_channel_order(table, channels)


def _checked_id(id: str) -> str:
    if not isinstance(id, str):
        raise TypeError(f"a tool's id is text, not {type(id).__name__}")
    if not 0 < len(id.encode()) <= MAX_NAME_BYTES or "\0" in id:
        raise FlankError(f"a tool's id must be text of 1 to {MAX_NAME_BYTES} bytes")
    return id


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
