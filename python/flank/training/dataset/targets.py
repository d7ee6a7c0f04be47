"""What each cut is to be estimated as: from wear readings, or from where tools' lives ended."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from flank.campaign import Campaign
from flank.campaign.cuts import Cut
from flank.network import Array, FrontEnd
from flank.training.dataset.clocks import clocks
from flank.training.dataset.examples import Examples, Target
from flank.training.dataset.gathering import Gathered


def target_of(campaign: Campaign) -> Target | None:
    """None if there is nothing to learn wear from. Readings that are all zero teach nothing."""
    if any(recording.wear_mm for recording in campaign.recordings):
        return "wear_mm"
    return "life_used" if any(r.end_of_life and not r.pulled for r in campaign.recordings) else None


def by_tool(cuts: Sequence[Cut]) -> dict[str, list[Cut]]:
    tools: dict[str, list[Cut]] = {}
    for cut in cuts:
        tools.setdefault(cut.tool, []).append(cut)
    return tools


def measurements(cuts: Sequence[Cut], target: Target) -> Array:
    """The truth at each of one tool's cuts, or NaN. A life is known from its start to its end."""
    if target == "wear_mm":
        return np.array([cut.recording.wear_mm if cut.is_last else None for cut in cuts], float)
    last = [cut for cut in cuts if cut.recording.end_of_life and not cut.recording.pulled]
    if len(last) > 1 and last[-1].problem:  # what a breaking tool leaves is not one more cut
        last.pop()
    has_unknown_past = cuts[0].recording.start_wear_mm and not cuts[0].recording.first_cut
    life = last[-1].number if last and not has_unknown_past else np.nan
    return np.array([cut.number / life if cut.number <= life else np.nan for cut in cuts])


def interpolate(numbers: Array, measured: Array, kind: str = "linear", start: float = 0) -> Array:
    """One tool's wear at every cut: from its `start`, and NaN past the last reading."""
    known = ~np.isnan(measured)
    at, wear = np.append(0, numbers[known]), np.append(start, measured[known])
    if kind == "cubic" and known.any():
        from scipy.interpolate import PchipInterpolator  # cubic, and never overshoots a reading

        between = PchipInterpolator(at, wear)(numbers)
    else:
        between = np.interp(numbers, at, wear)
    if kind == "run_in" and known.any() and not start:  # a new edge wears fastest at first
        between = np.where(numbers < at[1], wear[1] * np.sqrt(numbers / at[1]), between)
    return np.where(numbers <= at[-1], between, np.nan)


def examples_of(
    campaign: Campaign,
    gathered: Gathered,
    front_end: FrontEnd,
    target: Target,
    interpolation: str = "linear",
) -> tuple[Examples, list[Cut]]:
    """The sound cuts as examples, and the cut behind each row.

    A reading taken after an unusable cut still shapes the labels of its neighbours.
    """
    cuts: list[Cut] = []
    columns = []
    for tool, own in enumerate(by_tool(gathered.cuts).values()):
        numbers = np.array([cut.number for cut in own], float)
        measured = measurements(own, target)
        start = own[0].recording.start_wear_mm or 0
        labels = (
            interpolate(numbers, measured, interpolation, start)
            if target == "wear_mm"
            else measured
        )
        table = np.column_stack(
            [np.full(len(own), tool), numbers, measured, labels, np.full(len(own), start)]
        )
        columns.append(table[[cut.values is not None for cut in own]])
        cuts += [cut for cut in own if cut.values is not None]
    tools, numbers, measured, labels, starts = np.vstack(columns).T

    setup = gathered.parts.setup
    fields = setup.context
    context = np.zeros((len(cuts), len(fields)))
    for column, field in zip(context.T, fields, strict=True):
        given = [cut.recording.context[field.name] for cut in cuts]
        column[:] = [field.categories.index(str(v)) for v in given] if field.categories else given
    operations = [cut.recording.operation or "" for cut in cuts]
    examples = Examples(
        target=target,
        front_end=front_end,
        context_fields=fields,
        clocks=tuple(clocks(campaign)),
        values=np.array([cut.values for cut in cuts]),
        tools=tools.astype(int),
        numbers=numbers,
        context=context,
        measured=measured,
        labels=labels,
        starts=starts,
        trigger=setup.channel_names.index(setup.trigger.channel) if setup.trigger else 0,
        operations=np.array(operations) if any(operations) else None,
    )
    return examples, cuts
