"""Keeps monitored cuts as a campaign, so that production can retrain the model."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import ExitStack
from itertools import count
from pathlib import Path

from flank.campaign import Campaign, CampaignWriter, Recording
from flank.campaign.contents import TABLE_FILES
from flank.errors import FlankError
from flank.events import CutEvent, Event, NoCutEvent
from flank.files import DiskFullError, locked, writing
from flank.files.destinations import same_file
from flank.model import Model
from flank.monitor.excerpts import Excerpt
from flank.signals import MAX_NAME_BYTES
from flank.watching.options import ContextValue
from flank.watching.tools import Say


class Recorder:
    """Adds to the campaign in `folder`, or starts one. Each edge is a tool of its own there.

    It holds the folder until it is closed. A cut that can't be written is told of and passed over.
    """

    def __init__(self, folder: Path, model: Model, source: Campaign | None, say: Say) -> None:
        if source and same_file(folder, source.folder):
            raise FlankError(f"{folder}: is the campaign being replayed; record into another")
        self._campaign = Campaign(
            folder,
            model.setup,
            wear_limit_mm=model.calibration.limit if model.target == "wear_mm" else None,
            simulated=bool(model.notes.get("simulated") or (source and source.simulated)),
        )
        self._say, self._lock = say, ExitStack()
        self._writer: CampaignWriter | None = None
        self._first_cuts: dict[str | None, int] = {}  # of each tool in this run, recorded or not
        self._names: dict[str, str] = {}  # of each tool's present edge
        self._last: dict[str, tuple[Recording, int]] = {}  # by name: its last row, and that cut
        self.recorded = self.lost = 0
        try:
            self._open()
        except DiskFullError as error:
            say(f"{error}; monitoring goes on.")

    def close(self) -> None:
        self._lock.close()

    def notice(self, event: Event) -> None:
        if isinstance(event, CutEvent | NoCutEvent) and event.cut:
            self._first_cuts.setdefault(event.tool, event.cut)

    def renew(self, tool: str) -> None:
        """The tool's next cuts may be another edge's."""
        self._first_cuts.pop(tool, None)
        self._names.pop(tool, None)

    def add(self, excerpt: Excerpt, context: Mapping[str, ContextValue | None]) -> None:
        tool, cut = excerpt.cut.tool, excerpt.cut.cut
        known = {name: value for name, value in context.items() if value is not None}
        if tool is None or cut is None or len(known) < len(context):
            self._say(f"Cut {cut} is not recorded, since its tool or context is not known.")
            return
        try:
            writer = self._writer or self._open()
            if tool not in self._names:
                self._names[tool] = self._name(tool, self._first_cuts.get(tool, cut))
                if self._names[tool] != tool:
                    self._say(f"This edge of {tool} is recorded as {self._names[tool]}.")
            name = self._names[tool]
            first_cut = None if cut == self._cuts(name) + 1 else cut
            self._note(writer.add(name, excerpt.samples, context=known, first_cut=first_cut))
        except FlankError as error:
            self.lost += 1
            self._say(f"Cut {cut} is not recorded: {error}.")
        else:
            self.recorded += 1

    def _open(self) -> CampaignWriter:
        folder = self._campaign.folder
        with writing(folder), ExitStack() as stack:
            folder.mkdir(parents=True, exist_ok=True)
            stack.enter_context(locked(folder / TABLE_FILES[0]))
            writer = CampaignWriter(self._campaign, extend=True)
            self._writer, self._lock = writer, stack.pop_all()
        for recording in writer.campaign.recordings:
            self._note(recording)
        return writer

    def _cuts(self, name: str) -> int:
        return self._last[_key(name)][1] if _key(name) in self._last else 0

    def _note(self, recording: Recording) -> None:
        cut = recording.first_cut or self._cuts(recording.tool) + 1
        self._last[_key(recording.tool)] = recording, cut

    def _name(self, tool: str, cut: int) -> str:
        """The tool's latest edge if this cut can follow that edge's last, or else a new name."""
        stem = tool.encode()[: MAX_NAME_BYTES - len(" (99999)")].decode(errors="ignore")
        names = (f"{stem} ({edge})" if edge > 1 else tool for edge in count(1))
        latest = None
        while _key(name := next(names)) in self._last:
            latest = name
        if latest:
            row, made = self._last[_key(latest)]
            if row.tool == latest and made < cut and not row.end_of_life:
                return latest
        return name


def _key(name: str) -> str:
    """A campaign does not tell names apart by case or spacing."""
    return " ".join(name.casefold().split())
