"""What is said of a campaign, or of one recording."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from statistics import mode

from flank.campaign.check import Check, RecordingCheck
from flank.describing import wording
from flank.describing.inspection import Inspection
from flank.describing.setups import setup_data, setup_facts
from flank.describing.wording import counted
from flank.recordings import describe


def describe_recording(path: Path) -> Inspection:
    found = describe(path)
    rate = found.sample_rate_hz
    timing = f" at {rate:g} Hz, {found.samples / rate:g} s" if rate else "; no rate is stated"
    rows = zip(found.channels, found.units, (f"{mean:.6g}" for mean in found.mean), strict=True)
    return Inspection(
        {"kind": "recording", **asdict(found)},
        [("Recording", counted(found.samples, "sample") + timing)],
        (("Channel", "Unit", "Mean"), *rows),
    )


def describe_campaign(check: Check) -> Inspection:
    campaign = check.campaign
    recordings = [
        {"tool": c.recording.tool, "file": c.recording.file, "samples": c.samples}
        | {"cuts": c.cuts, "problem": c.problem}
        for c in check.recordings
    ]
    data = {
        "kind": "campaign",
        **setup_data(campaign.setup),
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
        *([wording.SIMULATED] if campaign.simulated else []),
    )
    return Inspection(data, facts + setup_facts(campaign.setup), table, check.problems, warnings)


def _tool_rows(check: Check) -> Iterator[tuple[str, ...]]:
    by_tool: dict[str, list[RecordingCheck]] = {tool: [] for tool in check.campaign.tools}
    for checked in check.recordings:
        by_tool[checked.recording.tool].append(checked)
    for tool, own in by_tool.items():
        cuts = [len(checked.cuts) for checked in own]
        each = f"{min(cuts)} to {max(cuts)}" if max(cuts) > min(cuts) else str(min(cuts))
        readings = sum(checked.recording.wear_mm is not None for checked in own)
        ended = "yes" if any(checked.recording.end_of_life for checked in own) else ""
        yield tool, str(len(own)), str(sum(cuts)), each, str(readings), ended
