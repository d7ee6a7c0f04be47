"""What is said of the signals and cuts of a model or a campaign."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

import numpy as np

from flank.describing.inspection import Facts
from flank.describing.wording import counted
from flank.signals import Setup


def setup_facts(setup: Setup) -> Facts:
    channels = ", ".join(f"{c.name} [{c.unit}]" if c.unit else c.name for c in setup.channels)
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
    context = (
        f"{c.name} ({', '.join(c.categories)})" if c.categories else c.name for c in setup.context
    )
    if setup.context:
        facts.append(("Context", ", ".join(context)))
    return facts


def setup_data(setup: Setup) -> dict[str, Any]:
    return {
        "channels": setup.channel_names,
        "units": [channel.unit for channel in setup.channels],
        "sample_rate_hz": setup.sample_rate_hz,
        "trigger": setup.trigger and asdict(setup.trigger),
        "cut": asdict(setup.cut),
        "context": setup.context_names,
    }
