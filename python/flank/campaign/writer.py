"""Writes campaigns, a recording at a time. Nothing is ever overwritten."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from textwrap import wrap
from typing import Any

import numpy as np
import tomli_w
from numpy.typing import ArrayLike

from flank.campaign.contents import SETTINGS_FILE, TABLE_COLUMNS, TABLE_FILES, Campaign, Recording
from flank.campaign.problems import checked_name
from flank.campaign.settings import band_names
from flank.errors import FlankError
from flank.recordings.encoding import guard
from flank.recordings.numbers import is_number
from flank.signals import Channel


class CampaignWriter:
    """Starts `campaign.folder` with the campaign's settings and the rows it already has.

    The folder is a whole campaign after every `add`, so a writer needs no closing. `remarks`
    head campaign.toml as comments.
    """

    def __init__(self, campaign: Campaign, remarks: Sequence[str] = ()) -> None:
        check_is_new(campaign.folder)
        if not campaign.recordings:
            # Samples come to `add` in the setup's units, and get its names.
            channels = tuple(Channel(c.name, c.unit) for c in campaign.setup.channels)
            campaign = replace(campaign, setup=replace(campaign.setup, channels=channels))
        self._campaign = campaign
        self._table = campaign.folder / TABLE_FILES[0]
        self._columns = [name for name in TABLE_COLUMNS if name != "state" or campaign.states]
        self._recordings: list[Recording] = []
        self._files_in: Counter[str] = Counter()
        with writing(campaign.folder):
            campaign.folder.mkdir(parents=True, exist_ok=True)
            with (campaign.folder / SETTINGS_FILE).open("x", encoding="utf-8") as file:
                file.writelines(f"# {line}\n" for text in remarks for line in wrap(text, 98))
                file.write(_settings_text(campaign))
            _write_row(self._table, "x", [*self._columns, *campaign.setup.context_names])
            for recording in campaign.recordings:
                self._list(recording)

    @property
    def campaign(self) -> Campaign:
        """The campaign as written so far."""
        return replace(self._campaign, recordings=tuple(self._recordings))

    def add(
        self,
        tool: str,
        samples: ArrayLike,
        *,
        context: Mapping[str, float | str] | None = None,
        wear_mm: float | None = None,
        end_of_life: bool = False,
        first_cut: int | None = None,
        state: str | None = None,
        stem: str = "cut",
    ) -> Recording:
        """Write samples x channels as the tool's next file, such as T1/cut0001.csv, and list it."""
        folder, setup = self._campaign.folder, self._campaign.setup
        given = dict(context or {})
        if missing := [name for name in setup.context_names if name not in given]:
            raise FlankError(f"{folder}: a recording of {tool!r} lacks the context {missing[0]!r}")
        subfolder = re.sub(r"[^\w-]|^-", "_", checked_name(tool))
        self._files_in[subfolder.casefold()] += 1
        file = f"{subfolder}/{stem}{self._files_in[subfolder.casefold()]:04}.csv"
        recording = Recording(
            tool, file, folder / file, 0, wear_mm, end_of_life, first_cut, state, given
        )
        with writing(recording.path):
            _write_samples(recording.path, setup.channel_names, samples)
            return self._list(recording)

    def _list(self, recording: Recording) -> Recording:
        cells = [getattr(recording, name) for name in self._columns]
        cells += [recording.context[name] for name in self._campaign.setup.context_names]
        _write_row(self._table, "a", cells)
        self._recordings.append(replace(recording, line=len(self._recordings) + 2))
        return self._recordings[-1]


def check_is_new(folder: Path) -> None:
    for name in (SETTINGS_FILE, *TABLE_FILES):
        if (folder / name).exists():
            raise FlankError(f"{folder / name}: already exists; move it, or choose another folder")


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise FlankError(f"{error.filename or path}: can't write: {error.strerror}") from None


def _write_row(path: Path, mode: str, values: Sequence[object]) -> None:
    with path.open(mode, encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerow(map(_cell, values))


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return "yes" if value else ""
    return guard(value) if isinstance(value, str) else value


def _write_samples(path: Path, names: list[str], samples: ArrayLike) -> None:
    import pyarrow as pa
    import pyarrow.csv

    with np.errstate(over="ignore"):
        columns = np.ascontiguousarray(np.asarray(samples, np.float32).T)
    if columns.ndim != 2 or len(columns) != len(names):
        raise FlankError(f"{path}: needs samples x {len(names)} channels, not {columns.T.shape}")
    # pa.array would import pandas, where it is installed.
    arrays = [pa.Array.from_buffers(pa.float32(), len(c), [None, pa.py_buffer(c)]) for c in columns]
    path.parent.mkdir(exist_ok=True)
    _write_row(path, "x", names)
    with path.open("ab") as file:
        options = pyarrow.csv.WriteOptions(include_header=False)
        pyarrow.csv.write_csv(pa.Table.from_arrays(arrays, names), file, options)


def _settings_text(campaign: Campaign) -> str:
    setup = campaign.setup
    named_states = campaign.states != band_names(campaign.wear_states_mm)
    mappings = {
        c.name: _given(column=c.column, scale=c.scale != 1 and c.scale, unit=c.unit)
        for c in setup.channels
    }
    settings = _given(
        simulated=campaign.simulated,
        sample_rate_hz=setup.sample_rate_hz,
        channels=setup.channel_names,
        wear_limit_mm=campaign.wear_limit_mm,
        wear_states_mm=campaign.wear_states_mm,
        states=named_states and campaign.states,
        context=setup.context_names,
        categorical=[c.name for c in setup.context if any(map(is_number, c.categories))],
        trigger=setup.trigger and asdict(setup.trigger),
        cut=_given(**asdict(setup.cut)),
        channel=_given(**mappings),
    )
    return tomli_w.dumps(settings)


def _given(**values: Any) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value}
