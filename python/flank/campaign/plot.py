"""Draws the trigger channel of a checked campaign, with the cuts that were found."""

from __future__ import annotations

import io
import warnings
from os import PathLike
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from flank.campaign.check import Check, RecordingCheck
from flank.errors import FlankError
from flank.files import write_whole
from flank.files.destinations import PLOT_METADATA

PANELS = 12
PANELS_IN_A_ROW = 3
POINTS = 1500


def plot_trigger(check: Check, out: str | PathLike[str]) -> None:
    """Save a picture of some recordings: those with problems, then others from all over."""
    suffix = Path(out).suffix.lower()
    if suffix not in (".png", ".svg", ".pdf"):
        raise FlankError(f"{out}: a plot's name must end in .png, .svg or .pdf")
    picture = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # a name in a script that the font lacks
        trigger_figure(check).savefig(picture, format=suffix[1:], dpi=110, metadata=PLOT_METADATA)
    write_whole(out, picture.getvalue())


def trigger_figure(check: Check) -> Figure:
    shown, setup = _shown(check), check.campaign.setup
    if not shown:
        raise FlankError(f"{check.campaign.folder}: no recording can be read, so none is plotted")
    index = setup.channel_names.index(setup.trigger.channel) if setup.trigger else 0
    columns = min(len(shown), PANELS_IN_A_ROW)
    rows = -(-len(shown) // columns)
    figure = Figure(figsize=(13, 0.8 + 2.3 * rows), layout="constrained")
    for place, checked in enumerate(shown, 1):
        _draw(figure.add_subplot(rows, columns, place), check, checked, index)
    channel = setup.channels[index]
    simulated = "Simulated: " if check.campaign.simulated else ""
    threshold = f", threshold {setup.trigger.threshold:g} dashed" if setup.trigger else ""
    figure.suptitle(f"{simulated}{channel.name}, cuts shaded{threshold}", parse_math=False)
    figure.supxlabel("sample")
    figure.supylabel(channel.unit, parse_math=False)
    return figure


def _shown(check: Check) -> list[RecordingCheck]:
    readable = [checked for checked in check.recordings if checked.samples]
    faulty = [checked for checked in readable if checked.problem]
    sound = [checked for checked in readable if not checked.problem]
    faulty = faulty[: max(PANELS // 2, PANELS - len(sound))]
    picks = np.linspace(0, len(sound) - 1, min(len(sound), PANELS - len(faulty)), dtype=int)
    return faulty + [sound[index] for index in picks]


def _draw(axes: Axes, check: Check, checked: RecordingCheck, channel: int) -> None:
    signal = check.campaign.read(checked.recording)[:, channel].astype(float)
    starts = np.arange(0, len(signal), max(1, len(signal) // POINTS))
    extremes = np.c_[np.fmin.reduceat(signal, starts), np.fmax.reduceat(signal, starts)]
    axes.plot(starts.repeat(2), extremes.ravel(), linewidth=0.6)
    for start, end in checked.cuts:
        axes.axvspan(start, end, color="tab:green", alpha=0.15, linewidth=0)
    if trigger := check.campaign.setup.trigger:
        axes.axhline(trigger.threshold, color="black", linestyle="--", linewidth=0.8)
    axes.locator_params(nbins=5)
    title = f"{checked.recording.file}\n{checked.problem or ''}".strip()
    colour = "tab:red" if checked.problem else "black"
    lines = (line[:64] for line in title.splitlines())
    axes.set_title("\n".join(lines), fontsize=9, color=colour, parse_math=False)
