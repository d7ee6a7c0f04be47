"""Tables in, and events out into a table."""

import itertools
import pickle
import re
from dataclasses import replace

import pandas as pd
import pyarrow as pa
import pytest

import drills
import flank
import needs
from flank import simulate
from flank.events import NoCutEvent, to_json
from flank.monitor.columns import in_channel_order
from flank.signals import Channel


def table():
    return pd.DataFrame(drills.holes(1)[0], columns=["Fz", "Tz", "AE", "V"])


def broken():
    [samples] = drills.holes(1)
    samples[3000:] *= 0.3
    return samples


@pytest.mark.parametrize(
    "arranged",
    [
        lambda t: t[["Tz", "V", "Fz", "AE"]],
        lambda t: t.assign(note="ok", time=0.0).iloc[:, ::-1],
        lambda t: t.rename(columns={"Fz": "fz [N]"}).iloc[:, ::-1],
        lambda t: pd.DataFrame(t.to_numpy()),
        lambda t: pa.Table.from_pandas(t.iloc[:, ::-1]),
    ],
)
def test_a_table_is_fed_by_its_names(arranged):
    wanted = drills.watch(drills.holes(1))
    assert wanted and drills.watch([arranged(table())]) == wanted
    monitor = drills.monitor()
    assert monitor.push(arranged(table())) and monitor.poll() == wanted


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        ({"Tz": "Tzz"}, "no column 'Tz'; did you mean 'Tzz'"),
        ({"Tz": "Fz"}, "could be channel 'Fz'"),
        ({"Fz": "Fz [kN]"}, "in kN, but N is expected"),
    ],
)
def test_a_table_of_other_columns_is_refused(names, cause):
    with pytest.raises(flank.FlankError, match=cause):
        drills.monitor().feed(table().rename(columns=names))


def test_a_recording_s_own_name_serves_unless_it_is_scaled():
    recorded, channel = pd.DataFrame({"ai1": [1.0], "ai0": [2.0]}), Channel("Fz", column="ai0")
    assert in_channel_order(recorded, (channel,)).tolist() == [[2]]
    with pytest.raises(flank.FlankError, match="no column 'Fz'"):
        in_channel_order(recorded, (replace(channel, scale=100),))


def test_any_mix_of_events_makes_a_table():
    monitor = drills.monitor()
    monitor.report_gap(7)
    events = [*monitor.feed(broken()), NoCutEvent("T1", 2, "idle.csv")]
    assert {event.event for event in events} == {"gap", "alarm", "cut", "no_cut"}
    assert pickle.loads(pickle.dumps(events)) == events and len(set(events)) == len(events)
    for mix in itertools.permutations(events, 3):
        for (_, row), event in zip(pd.DataFrame(mix).iterrows(), mix, strict=True):
            known = {name: value for name, value in to_json(event).items() if value is not None}
            assert row.dropna().to_dict() == known and row["advice"] == event.advice


def test_a_loop_written_for_cuts_outlives_an_alarm():
    alarm = drills.watch([broken()])[0]
    assert (alarm.kind, alarm.cut, alarm.estimate, alarm.advice) == (
        ("breakage", None, None, "unknown")
    )


def test_the_readme_s_loop_tells_of_an_alarm(monkeypatch, capsys):
    [loop] = re.findall(r"```python\n(.*?)```", (needs.ROOT / "README.md").read_text(), re.S)
    hole = replace(next(iter(simulate.drill_holes(drills.TEST))), samples=broken())
    monkeypatch.setattr(flank, "load", lambda path: drills.model())
    monkeypatch.setattr(simulate, "drill_holes", lambda **_: [hole])
    exec(loop, {})
    assert capsys.readouterr().out.startswith("stop: breakage\n1 ")
