"""What is said of a saved state."""

from __future__ import annotations

from pathlib import Path

from flank import _runtime
from flank.describing import wording
from flank.describing.inspection import Inspection
from flank.describing.wording import counted
from flank.model import Model
from flank.model.parts import ModelParts
from flank.monitor import Monitor
from flank.signals import MIN_CUT_SAMPLES, Channel, CutLength, Setup


def describe_state_file(path: Path) -> Inspection:
    # Under any model but its own a state keeps its counts and alarms, which is what is shown.
    any_setup = Setup(1.0, (Channel("any"),), CutLength(MIN_CUT_SAMPLES))
    monitor = Monitor(
        Model.build(ModelParts.trusting(any_setup)), max_tools=_runtime.MAX_TOOLS, max_operations=1
    )
    monitor.restore_state(path)
    now, known = monitor.status(), monitor.tools()
    tools = [
        {
            "id": t.tool,
            "cuts": t.cuts,
            "change": t.reason if t.advice == "change" else None,
            "count_uncertain": t.count_uncertain,
        }
        for t in known
    ]
    causes = {"limit": "yes, worn", "breakage": "yes, broken"}
    rows = [
        (
            t.tool or "",
            f"{t.cuts}, uncertain" if t.count_uncertain else str(t.cuts),
            causes.get(t.reason or "", ""),
        )
        for t in known
    ]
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
