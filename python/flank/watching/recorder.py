"""Keeps monitored cuts as a campaign, so that production can retrain the model."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np

from flank.campaign import Campaign, CampaignWriter, Recording
from flank.campaign.contents import TABLE_FILES
from flank.campaign.replaying import replay
from flank.errors import FlankError
from flank.events import AlarmEvent, CutEvent, Event, NoCutEvent, ReadingEvent
from flank.files import DiskFullError, locked, writing
from flank.files.destinations import same_file
from flank.model import Model
from flank.monitor.excerpts import KEPT_VALUES, Excerpt
from flank.signals import MAX_NAME_BYTES
from flank.watching.context import clocks_of
from flank.watching.edges import Edges, MarkOf
from flank.watching.options import ContextValue
from flank.watching.tools import Say

LONGEST_FILE_S = 60  # of repeating windows, which a power cut would lose


class Recorder:
    """Adds to the campaign in `folder`, or starts one. Each edge is a tool of its own there.

    It holds the folder until it is closed. A cut that can't be written is told of and passed over.
    """

    def __init__(
        self,
        folder: Path,
        model: Model,
        source: Campaign | None,
        say: Say,
        mark_of: MarkOf,
    ) -> None:
        if source and same_file(folder, source.folder):
            raise FlankError(f"{folder}: is the campaign being replayed; record into another")
        self._campaign = Campaign(
            folder,
            model.setup,
            wear_limit_mm=model.calibration.limit if model.target == "wear_mm" else None,
            simulated=bool(model.notes.get("simulated") or (source and source.simulated)),
            clocks=clocks_of(model) if model.setup.context else None,
        )
        self._model, self._say, self._lock = model, say, ExitStack()
        self._writer: CampaignWriter | None = None
        self._first_cuts: dict[str | None, int] = {}  # of each tool in this run, recorded or not
        self._mark_of = mark_of
        self._marks: dict[str | None, str | None] = {}  # of each tool's edge, as of that cut
        self._names: dict[str, str] = {}  # of each tool's present edge
        self._last: dict[str, tuple[Recording, int]] = {}  # by name: its last row, and that cut
        self._uncounted: set[str] = set()  # names whose last row may hold many cuts
        self._windows: list[Excerpt] = []  # of the next file
        self._context: Mapping[str, ContextValue] = {}  # theirs
        self._readings: dict[str, ReadingEvent] = {}  # by tool, waiting for their cuts
        self._broke: set[str | None] = set()  # since their last rows; a tail may come after advice
        self.recorded = 0
        self.lost: Counter[str] = Counter()  # cuts and readings
        try:
            self._open()
        except DiskFullError as error:
            say(f"{error}; monitoring goes on.")

    @property
    def is_waiting(self) -> bool:
        """For windows that follow on from those it holds."""
        return bool(self._windows)

    def close(self) -> None:
        with self._lock:
            self.flush()
            for tool in list(self._readings):
                self._drop_reading(tool)

    def notice(self, event: Event) -> None:
        if isinstance(event, AlarmEvent) and event.kind == "breakage":
            self._broke.add(event.tool)
        if (
            isinstance(event, CutEvent | NoCutEvent)
            and event.cut
            and event.tool not in self._first_cuts
        ):
            self._first_cuts[event.tool] = event.cut
            self._marks[event.tool] = self._mark_of(event.tool)

    def renew(self, tool: str) -> None:
        """The tool's next cuts may be another edge's."""
        self.flush()
        self._drop_reading(tool)
        self._first_cuts.pop(tool, None)
        self._marks.pop(tool, None)
        self._names.pop(tool, None)
        self._broke.discard(tool)

    def add(self, excerpt: Excerpt, context: Mapping[str, ContextValue | None]) -> None:
        """Windows that follow each other share a file, so they wait for `flush`."""
        cut, setup = excerpt.cut, self._campaign.setup
        known = {n: value for n in setup.context_names if (value := context.get(n)) is not None}
        if cut.tool is None or cut.cut is None or len(known) < len(setup.context):
            self._say(f"Cut {cut.cut} is not recorded, since its tool or context is not known.")
            return
        if self._windows:
            last = self._windows[-1].cut
            if (last.tool, last.operation, last.cut, last.end, self._context) != (
                cut.tool,
                cut.operation,
                cut.cut - 1,
                cut.start,
                known,
            ):
                self.flush()
        self._windows.append(excerpt)
        self._context = known
        most = min(LONGEST_FILE_S * setup.sample_rate_hz, KEPT_VALUES / len(setup.channels))
        is_full = cut.end - self._windows[0].first >= most
        if not setup.cut.repeat or is_full or cut.tool in self._readings:
            self.flush()

    def flush(self) -> None:
        windows, self._windows = self._windows, []
        if not windows:
            return
        try:
            self._write(windows)
        except FlankError as error:
            self.lost["cut"] += len(windows)
            first, last = windows[0].cut.cut, windows[-1].cut.cut
            which = f"Cut {first} is" if first == last else f"Cuts {first} to {last} are"
            self._say(f"{which} not recorded: {error}.")
        else:
            self.recorded += len(windows)

    def label(self, reading: ReadingEvent) -> None:
        """Keep a reading with the cut that it followed, now or once that is recorded."""
        self.flush()
        tool, cut = reading.tool, reading.cut
        assert tool
        name = self._names.get(tool) or self._name(tool, self._first_cuts.get(tool, cut + 1))
        if not (self._writer and cut and self._cuts(name) == cut):
            self._drop_reading(tool)
            self._readings[tool] = reading
            return
        row = self._last[_key(name)][0]
        try:
            self._writer.label(row, _wear_mm(reading), pulled=_is_pulled(reading))
        except FlankError as error:
            self.lost["reading"] += 1
            self._say(f"The reading is not recorded: {error}.")

    def _write(self, windows: list[Excerpt]) -> None:
        tool, first, last = windows[0].cut.tool, windows[0].cut.cut, windows[-1].cut
        assert tool and first and last.cut
        writer = self._writer or self._open()
        if tool not in self._names:
            self._names[tool] = self._name(tool, self._first_cuts.get(tool, first))
            if self._names[tool] != tool:
                self._say(f"This edge of {tool} is recorded as {self._names[tool]}.")
        name, reading = self._names[tool], self._readings.get(tool)
        before = reading if reading and reading.cut == 0 and first == 1 else None
        after = reading if reading and reading.cut == last.cut else None
        is_next = first == self._cuts(name) + 1 and not self._campaign.setup.cut.repeat
        self._edges.keep(name, self._mark(tool))
        row = writer.add(
            name,
            np.concatenate([window.samples for window in windows]),
            context=self._context,
            operation=last.operation,
            first_cut=None if is_next else first,
            start_wear_mm=_wear_mm(before) if before else None,
            wear_mm=_wear_mm(after) if after else None,
            pulled=_is_pulled(after or last) and tool not in self._broke,
        )
        self._broke.discard(tool)
        self._last[_key(name)] = row, last.cut
        if before or after:
            del self._readings[tool]
        elif reading and reading.cut < last.cut:
            self._drop_reading(tool)

    def _drop_reading(self, tool: str) -> None:
        if reading := self._readings.pop(tool, None):
            self._say(
                f"The reading of {_wear_mm(reading):g} mm is not recorded, "
                f"since cut {reading.cut or 1} of {tool} is not."
            )

    def _open(self) -> CampaignWriter:
        folder = self._campaign.folder
        with writing(folder), ExitStack() as stack:
            folder.mkdir(parents=True, exist_ok=True)
            stack.enter_context(locked(folder / TABLE_FILES[0]))
            writer = CampaignWriter(self._campaign, extend=True)
            self._writer, self._lock = writer, stack.pop_all()
        self._edges = Edges(folder)
        for recording in writer.campaign.recordings:
            cut = recording.first_cut or self._cuts(recording.tool) + 1
            self._last[_key(recording.tool)] = recording, cut
        self._uncounted = set(self._last) if self._campaign.setup.cut.repeat else set()
        return writer

    def _cuts(self, name: str) -> int:
        """The number of the edge's last recorded cut."""
        if (key := _key(name)) in self._uncounted:
            self._uncounted.remove(key)
            row, first = self._last[key]
            alone = replace(self._campaign, recordings=(replace(row, first_cut=first),))
            with suppress(FlankError):  # a file that is gone counts as one cut
                made = max(event.cut or first for event in replay(self._model, alone))
                self._last[key] = row, made
        return self._last[key][1] if key in self._last else 0

    def _mark(self, tool: str) -> str | None:
        return self._marks[tool] if tool in self._marks else self._mark_of(tool)

    def _name(self, tool: str, cut: int) -> str:
        """The name of this very edge, if this cut is the next after its last; or else a new one."""
        stem = tool.encode()[: MAX_NAME_BYTES - len(" (99999)")].decode(errors="ignore")
        names = (f"{stem} ({edge})" if edge > 1 else tool for edge in count(1))
        same, mark = None, self._mark(tool)
        while _key(name := next(names)) in self._last:
            same = name if self._edges.matches(name, mark) else same
        if same:
            row = self._last[_key(same)][0]
            if row.tool == same and self._cuts(same) + 1 == cut and not row.end_of_life:
                return same
        return name


def _is_pulled(wear: CutEvent | ReadingEvent) -> bool:
    """A tool that stops here was not worn out, as far as anyone knows: it was advised out."""
    return wear.advice in ("change_soon", "change") and wear.reason != "breakage"


def _wear_mm(reading: ReadingEvent) -> float:
    return float(f"{reading.wear_mm:.6g}")  # as it was typed, before it became a float32


def _key(name: str) -> str:
    """A campaign does not tell names apart by case or spacing."""
    return " ".join(name.casefold().split())
