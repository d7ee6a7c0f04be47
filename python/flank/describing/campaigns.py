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
from flank.recordings.spelling import alike
from flank.signals import ReadOptions


def describe_recording(path: Path, options: ReadOptions | None = None) -> Inspection:
    found, facts, rows = describe(path, options), list[tuple[str, str]](), list[tuple[str, ...]]()
    for group in (found, *found.others):
        rate = group.sample_rate_hz
        timing = f" at {rate:g} Hz, {group.samples / rate:g} s" if rate else "; no rate is stated"
        names = f": {', '.join(group.channels)}" if found.others else ""
        facts.append(
            ("Also" if facts else "Recording", counted(group.samples, "sample") + timing + names)
        )
        rows += zip(group.channels, group.units, (f"{m:.6g}" for m in group.mean), strict=True)
    pick = ("A campaign's channels must all be of one rate and length.",) if found.others else ()
    data = {"kind": "recording", **asdict(found)}
    return Inspection(data, facts, (("Channel", "Unit", "Mean"), *rows), warnings=pick)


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
        *alike("tool", campaign.tools),
        *(line for each in campaign.setup.context for line in alike(each.name, each.categories)),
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
