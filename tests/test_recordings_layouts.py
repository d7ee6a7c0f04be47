"""Files laid out as real instruments and loggers save theirs, against their stated answers."""

import json
import math

import numpy as np
import pytest

import needs
from flank.errors import FlankError
from flank.recordings import describe, read, read_live
from flank.recordings.live_timing import Gap
from flank.signals import Channel, CutLength, Setup

READ = """
    keysight_two_channels.csv siglent.csv picoscope_over_range.csv catman.asc omron_trace.csv
    phone_nanoseconds.csv time_with_suffix.mat tektronix_side_header.CSV rigol_sequence.csv
    twincat_scope.csv halscope_2_8.log halscope_current.csv date_and_clock_jitter.dat matrix.h5
    table.parquet sinumerik_edge.json tdms_open_last_segment.tdms tdms_with_decimated_copy.tdms
    halsampler_one_pin.txt names_v73.mat names_chanNames.mat
"""
REFUSED = {
    "shaft_rate_and_sr.mat": "'rate' gives a sample rate of 30 Hz, but its 'sr' gives 20000 Hz",
    "owon_falling_time.csv": "time runs backwards",
    "clock_time_gap.csv": "at sample 30, so about 500 samples are missing",
    "rounded_time_gap.csv": r"at sample 30, so about [45]\d\d samples are missing",
    "plain.mf4": "MDF.*asammdf",
    "time_record.uff": "UFF.*pyuff",
    "mtconnect_shdr.txt": "MTConnect.*convert",
    "segments_30s_apart.lvm": r"jumps by 29\.9 s between segments",
    "timestamp_gap.tdms": "at sample 500, so about 400 samples are missing",
    "rate_changes.tdms": "changes from 10000 Hz to 1000 Hz",
    "start_offsets.tdms": r"start 0\.5 s apart",
    "on_change.csv": "the rows are not evenly spaced: .*resample = true",
}


def expected(name):
    return json.loads(needs.data("layouts/expected.json").read_text())[name]


@pytest.mark.parametrize("name", READ.split())
def test_it_is_read_right(name):
    right, path = expected(name), needs.data(f"layouts/{name}")
    found = describe(path)
    assert (list(found.channels), found.samples) == (right["channels"], right["samples"])
    assert (found.sample_rate_hz or 0) == pytest.approx(right["sample_rate_hz"] or 0, rel=1e-5)
    channels = tuple(map(Channel, right["channels"][::-1]))
    samples = read(path, Setup(right["sample_rate_hz"] or 1, channels, CutLength(20)))
    assert len(samples) == right["samples"]
    for means in found.mean, samples.mean(axis=0, dtype=float)[::-1]:
        finite = [mean if math.isfinite(mean) else None for mean in means]
        assert finite == pytest.approx(right["mean"], abs=2e-5)


@pytest.mark.parametrize("name", REFUSED)
def test_it_is_refused_by_cause(name):
    assert {"refuse", "or_refuse"} & set(expected(name))
    with pytest.raises(FlankError, match=f"{name}: .*{REFUSED[name]}"):
        describe(needs.data(f"layouts/{name}"))


def test_channels_at_two_rates_are_listed_and_can_be_picked():
    path = needs.data("layouts/tdms_two_tasks.tdms")
    found = describe(path)
    groups = [(group.sample_rate_hz, group.channels) for group in (found, *found.others)]
    assert groups == [(1000, ("Fz", "Tz")), (500, ("Temp",))]
    assert read(path, Setup(500, (Channel("Temp"),), CutLength(20))).shape == (30, 1)


@pytest.mark.parametrize(
    "name", ["live_unavailable.txt", "live_torn_line.txt", "live_time_gap.txt"]
)
def test_a_stream_goes_on_after_a_fault_at_sample_300(name):
    setup = Setup(10_000, tuple(map(Channel, ("Fz", "Tz", "AE", "V"))), CutLength(20))
    with needs.data(f"layouts/{name}").open("rb") as pipe:
        parts = [
            np.full((1, 4), np.nan) if isinstance(part, Gap) else part
            for part in read_live(pipe, setup)
            if isinstance(part, np.ndarray | Gap)
        ]
    faulty = np.isnan(np.concatenate(parts)).any(axis=1)
    assert np.flatnonzero(faulty).tolist() == [300] and len(faulty) >= 400
