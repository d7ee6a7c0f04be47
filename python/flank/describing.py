"""What `flank inspect` says of a model, state, campaign or recording: as data, and in words."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, fields, is_dataclass
from pathlib import Path
from statistics import mode
from typing import TYPE_CHECKING, Any

import numpy as np

from flank import _runtime, outputs, wording
from flank.errors import FlankError
from flank.model import Model, load
from flank.model.parts import ModelParts
from flank.monitor import Monitor
from flank.network import Dense, Gru, Network, StateHead
from flank.signals import MIN_CUT_SAMPLES, Channel, CutLength, Setup
from flank.storage import PathLike
from flank.wording import counted

if TYPE_CHECKING:
    from flank.campaign.check import Check, RecordingCheck

Facts = list[tuple[str, str]]


@dataclass(frozen=True)
class Inspection:
    data: dict[str, Any]  # what --json prints
    facts: Facts
    table: tuple[tuple[str, ...], ...] = ()  # headings first
    problems: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


def inspect(
    path: PathLike, plot: PathLike | None = None, progress: Callable[[int, int], None] | None = None
) -> Inspection:
    """Describe whatever is at `path`. For a campaign, `plot` gets a picture of its trigger."""
    from flank.campaign import check, load_campaign
    from flank.watching.sources import is_campaign

    path = Path(path)
    if not path.exists():
        raise FlankError(f"{path}: no such file or folder")
    if not path.is_dir() and not is_campaign(path):
        if plot:
            raise FlankError(f"{path}: only a campaign can be plotted")
        if outputs.is_of_kind(path, outputs.STATE):
            return _describe_state(path)
        is_model = path.suffix.lower() == ".flank" or outputs.is_of_kind(path, outputs.MODEL)
        return describe_model(load(path)) if is_model else _describe_recording(path)
    campaign = load_campaign(path)
    if plot:
        outputs.check_output(plot, outputs.PLOT, outputs.campaign_files(campaign))
    checked = check.check_campaign(campaign, progress=progress)
    if plot:
        from flank.campaign.plot import plot_trigger

        plot_trigger(checked, plot)
    return _describe_campaign(checked)


def describe_model(model: Model) -> Inspection:
    network, notes, limit = model.network, model.notes, model.calibration.limit
    data = {
        "kind": "model",
        "target": model.target,
        **_setup_data(model.setup),
        "limit": limit,
        "states": states_of(model),
        "front_end": network and network.front_end.kind,
        "weights": _weights(network),
        "guard": model.has_guard,
        "bytes": len(model.data),
        "simulated": bool(notes.get("simulated")),
        "notes": notes,
    }
    facts = [("Model of", wording.purpose(model))]
    facts += [("Limit", wording.amount(limit, model.target))] if limit else []
    facts += [("States", ", ".join(states_of(model)))] if states_of(model) else []
    facts += setup_facts(model.setup)
    facts += [("Network", _in_words(network))] if network else []
    alarms = ["breakage", "overload"] if model.has_guard else []
    alarms += ["missing tool"] if model.setup.trigger else []
    facts += [("Guard", ", ".join(alarms) or "none")]
    facts += training_facts(model)
    simulated = [wording.SIMULATED_MODEL] if data["simulated"] else []
    return Inspection(data, facts, warnings=(*simulated, *warnings_of(model)))


def warnings_of(model: Model) -> list[str]:
    noted: list[str] = model.notes.get("warnings", [])
    if model.has_guard:
        return noted
    # A stored model of release 0.1 claims alarms whether it has a guard or not.
    return [wording.NO_GUARD, *(line.replace("raises alarms but ", "") for line in noted)]


def states_of(model: Model) -> tuple[str, ...]:
    head = model.network and model.network.head
    return head.names if isinstance(head, StateHead) else ()


def training_facts(model: Model) -> Facts:
    notes, facts = model.notes, []
    if "tools" in notes:
        tools = counted(len(notes["tools"]), "simulated " * notes["simulated"] + "tool")
        preset = f"preset {notes['preset']}, seed {notes['seed']}"
        facts.append(("Trained on", f"{counted(notes['cuts'], 'cut')} of {tools}; {preset}"))
    if not (validation := notes.get("validation")):
        return [*facts, ("Validated", "no")]
    if "accuracy" in validation:
        score = f"{wording.percent(validation['accuracy'])} of states right"
    else:
        score = f"error {wording.error(validation['rmse'], model.target)} (RMSE)"
    where = f"{counted(validation['points'], 'point')} of {counted(validation['tools'], 'tool')}"
    return [*facts, ("Validated", f"{score} at {where}, each left out of the fit")]


def setup_facts(setup: Setup) -> Facts:
    channels = ", ".join(c.name + f" [{c.unit}]" * bool(c.unit) for c in setup.channels)
    rate = "an unknown rate" if np.isnan(setup.sample_rate_hz) else f"{setup.sample_rate_hz:g} Hz"
    facts = [("Channels", f"{channels} at {rate}")]
    start = "where the controller marks it, or at a recording's first sample"
    if trigger := setup.trigger:
        way = "falls below" if trigger.falling else "rises above"
        start = f"when {trigger.channel} {way} {trigger.threshold:g}"
    cut = setup.cut
    length = f"{cut.thickness_mm} mm at {cut.feed_mm_per_rev} mm/rev and {cut.spindle_rpm} rpm"
    facts += [("Cut starts", start)]
    facts += [("Cut lasts", counted(cut.samples, "sample") if cut.samples else length)]
    context = (c.name + f" ({', '.join(c.categories)})" * bool(c.categories) for c in setup.context)
    return facts + [("Context", ", ".join(context))] * bool(setup.context)


def _setup_data(setup: Setup) -> dict[str, Any]:
    return {
        "channels": setup.channel_names,
        "units": [channel.unit for channel in setup.channels],
        "sample_rate_hz": setup.sample_rate_hz,
        "trigger": setup.trigger and asdict(setup.trigger),
        "cut": asdict(setup.cut),
        "context": setup.context_names,
    }


def _in_words(network: Network) -> str:
    head = network.head
    shapes = Counter(
        "-".join(map(str, [len(layers[0].weights), *(len(layer.bias) for layer in layers)]))
        for layers in network.encoders
    )
    last = "softmax"
    if not isinstance(head, StateHead):
        units = "-".join(str(len(cell.recurrent_weights)) for cell in head.cells)
        last = f"GRU {units} over {counted(head.recent_cuts, 'cut')}"
    encoders = ", ".join(f"{counted(count, 'encoder')} {shape}" for shape, count in shapes.items())
    return f"{network.front_end.kind}, {encoders}, {last}; {counted(_weights(network), 'weight')}"


def _weights(part: object) -> int:
    if isinstance(part, Dense | Gru):
        return sum(value.size for value in vars(part).values() if isinstance(value, np.ndarray))
    if is_dataclass(part):
        return sum(_weights(getattr(part, field.name)) for field in fields(part))
    return sum(map(_weights, part)) if isinstance(part, tuple) else 0


def _describe_state(path: Path) -> Inspection:
    # Under any model but its own a state keeps its counts and alarms, which is what is shown.
    any_setup = Setup(1.0, (Channel("any"),), CutLength(MIN_CUT_SAMPLES))
    monitor = Monitor(Model.build(ModelParts.trusting(any_setup)), max_tools=_runtime.MAX_TOOLS)
    monitor.restore_state(path)
    now, known = monitor.status(), monitor.tools()
    tools = [
        {"id": t.tool, "cuts": t.cuts, "change": t.reason if t.advice == "change" else None}
        for t in known
    ]
    causes = {"limit": "yes, worn", "breakage": "yes, broken"}
    rows = [(t.tool or "", str(t.cuts), causes.get(t.reason or "", "")) for t in known]
    alarms = wording.alarms(now.alarms)
    return Inspection(
        {"kind": "state", "tool": now.tool, "alarms": now.alarms, "tools": tools},
        [
            ("State of", counted(len(tools), "tool")),
            ("In the spindle", now.tool or "none"),
            ("Alarms", f"{alarms}; not acknowledged" if alarms else "none"),
        ],
        (("Tool", "Cuts", "To be changed"), *rows),
    )


def _describe_recording(path: Path) -> Inspection:
    from flank.recordings import describe

    found = describe(path)
    rate = found.sample_rate_hz
    timing = f" at {rate:g} Hz, {found.samples / rate:g} s" if rate else "; no rate is stated"
    rows = zip(found.channels, found.units, (f"{mean:.6g}" for mean in found.mean), strict=True)
    return Inspection(
        {"kind": "recording", **asdict(found)},
        [("Recording", counted(found.samples, "sample") + timing)],
        (("Channel", "Unit", "Mean"), *rows),
    )


def _describe_campaign(check: Check) -> Inspection:
    campaign = check.campaign
    recordings = [
        {"tool": c.recording.tool, "file": c.recording.file, "samples": c.samples}
        | {"cuts": c.cuts, "problem": c.problem}
        for c in check.recordings
    ]
    data = {
        "kind": "campaign",
        **_setup_data(campaign.setup),
        "wear_limit_mm": campaign.wear_limit_mm,
        "simulated": campaign.simulated,
        "tools": campaign.tools,
        "recordings": recordings,
        "problems": check.problems,
    }
    sizes = {"tool": len(campaign.tools), "recording": len(recordings)}
    sizes["cut"] = sum(len(checked.cuts) for checked in check.recordings)
    facts = [("Campaign", ", ".join(counted(count, noun) for noun, count in sizes.items()))]
    if campaign.wear_limit_mm:
        facts.append(("Limit", wording.amount(campaign.wear_limit_mm, "wear_mm")))
    headings = ("Tool", "Recordings", "Cuts", "Cuts in each", "Wear readings", "End of life")
    table = (headings, *_tool_rows(check))
    usual = mode(len(checked.cuts) for checked in check.recordings)
    odd = (c for c in check.recordings if len(c.cuts) != usual and not c.problem)
    warnings = (
        *(f"{c.recording.file}: {counted(len(c.cuts), 'cut')}; most have {usual}" for c in odd),
        *[wording.SIMULATED] * campaign.simulated,
    )
    return Inspection(data, facts + setup_facts(campaign.setup), table, check.problems, warnings)


def _tool_rows(check: Check) -> Iterator[tuple[str, ...]]:
    by_tool: dict[str, list[RecordingCheck]] = {tool: [] for tool in check.campaign.tools}
    for checked in check.recordings:
        by_tool[checked.recording.tool].append(checked)
    for tool, own in by_tool.items():
        cuts = [len(checked.cuts) for checked in own]
        each = f"{min(cuts)}" + f" to {max(cuts)}" * (max(cuts) > min(cuts))
        readings = sum(checked.recording.wear_mm is not None for checked in own)
        ended = "yes" * any(checked.recording.end_of_life for checked in own)
        yield tool, str(len(own)), str(sum(cuts)), each, str(readings), ended
