"""A live stream's bad lines and lost samples."""

import io
from dataclasses import replace

import numpy as np
import pytest

from flank.errors import FlankError
from flank.recordings import read_live
from flank.recordings.live_timing import Fault, Gap
from flank.signals import Channel, CutLength, Setup

SETUP = Setup(1000, (Channel("Fz"), Channel("Tz")), CutLength(samples=20))
NAN = np.nan


class Pieces(io.RawIOBase):
    def __init__(self, data, most):
        self.data, self.most, self.random = io.BytesIO(data), most, np.random.default_rng(0)

    def read(self, size):
        return self.data.read(self.random.integers(self.most // 2, self.most) + 1)


def read(data, most, rate=1000):
    """The samples, each gap as the samples before it and its length, and the faults."""
    blocks, gaps, faults = [], [], []
    for got in read_live(Pieces(data, most), replace(SETUP, sample_rate_hz=rate)):
        if isinstance(got, np.ndarray):
            blocks.append(got)
        elif isinstance(got, Gap):
            gaps.append((sum(map(len, blocks)), got.samples))
        elif isinstance(got, Fault):
            faults.append(got.cause)
    return np.concatenate(blocks), gaps, faults


def timed(stamps, title="Time [s]"):
    header = f"{title},Fz,Tz\n" if title else ""
    return (header + "".join(f"{t},{n % 7}.5,1\n" for n, t in enumerate(stamps))).encode()


PIECES = pytest.mark.parametrize("most", [9, 2000, 10**6])


@PIECES
@pytest.mark.parametrize("at", [0, 1, 300])
@pytest.mark.parametrize(
    ("line", "wanted"),
    [
        (b"T,0.2", [NAN, NAN]),
        (b"T,0.2,0.301,0.5,1", [NAN, NAN]),
        (b"T,UNAVAILABLE,UNAVAILABLE", [NAN, NAN]),
        (b"UNAVAILABLE,UNAVAILABLE,UNAVAILABLE", [NAN, NAN]),
        (b"UNAVAILABLE", [NAN, NAN]),
        (b"T,,2", [NAN, 2]),
        (b"T,3,#N/A", [3, NAN]),
        (b"T,3,\xff\xfe\x81", [3, NAN]),
        (b'T,"3,4', [NAN, NAN]),
    ],
)
def test_a_bad_line_costs_one_sample(line, wanted, at, most):
    lines = timed(np.arange(600) / 1000).splitlines()
    clean = read(b"\n".join(lines), most)[0]
    lines[1 + at], clean[at] = line.replace(b"T,", b"%g," % (at / 1000)), wanted
    samples, gaps, faults = read(b"\n".join(lines), most)
    np.testing.assert_array_equal(samples, clean)
    assert not gaps and faults[0].startswith(f"line {at + 2}")


@PIECES
@pytest.mark.parametrize("line", [b"overrun", b"\0\0\0", b"7" * 99_999], ids=lambda b: b[:9])
def test_so_does_an_overrun_noise_or_a_line_without_end(line, most):
    samples, _, faults = read(b"1 2 \n" * 20 + line + b"\n3 4 \n", most)
    np.testing.assert_array_equal(samples[19:], [[1, 2], [NAN, NAN], [3, 4]])
    assert len(faults) == 1


@pytest.mark.parametrize("most", [2000, 10**6])
def test_a_source_may_start_unavailable_or_in_mid_line(most):
    for start in b"Fz,Tz\n" + b"UNAVAILABLE,UNAVAILABLE\n" * 3000, b"5\n":
        samples, _, _ = read(start + b"1.5,2\n" * 30, most if len(start) > 2 else 2)
        assert samples[-30:].tolist() == [[1.5, 2]] * 30 and np.isnan(samples[:-30]).all()


@pytest.mark.parametrize("seed", range(20))
def test_no_damage_ends_a_stream_that_has_begun(seed):
    random, data = np.random.default_rng(seed), timed(np.arange(900) / 1000)
    damaged = bytearray(data)
    for at in sorted(random.integers(4000, len(data) - 500, 20), reverse=True):
        damaged[at : at + random.integers(30)] = random.bytes(random.integers(9))
    samples, _, faults = read(bytes(damaged), 2000)
    np.testing.assert_array_equal(samples[-20:], read(data, 2000)[0][-20:])
    assert faults


STAMPS = {
    "Time [s]": lambda n: n / 1000,
    "Time": lambda n: n * 1000,
    "timestamp": lambda n: 1_790_000_000_000 + n,
    "sample": lambda n: n + 17,
    "": lambda n: n,
    None: lambda n: n / 1000,
}


@PIECES
@pytest.mark.parametrize("title", STAMPS)
def test_lost_samples_are_counted_where_they_were_lost(title, most):
    numbers = np.delete(np.arange(9000), np.r_[40:43, 300, 500:8000, 8990:8999])
    samples, gaps, faults = read(timed(STAMPS[title](numbers), title), most)
    assert gaps == [(40, 3), (297, 1), (496, 7500), (1486, 9)]
    assert len(samples) == len(numbers) and not faults


def uneven(kind, count=6000):
    random, times = np.random.default_rng(0), np.arange(count) / 10_000
    arrival = np.arange(count) // 50 / 200 + random.exponential(0.005, count // 50).repeat(50)
    return {
        "rounded": times.round(3),
        "a block at a time": np.floor(times * 4) / 4,
        "jitter": times + random.uniform(-4e-5, 4e-5, count),
        "slow": times * 1.008,
        "fast and rounded": (times * 0.993).round(4),
        "as they arrive": np.maximum.accumulate(arrival) + np.arange(count) % 50 * 2e-6,
        "one late": np.where(np.arange(count) // 30 == 100, times[3029], times),
        "one garbled": np.where(np.arange(count) == 3000, 7, times),
        "since 1970": times + 1.79e9,
    }[kind]


@PIECES
@pytest.mark.parametrize(
    "kind",
    [
        *("rounded", "a block at a time", "jitter", "slow", "fast and rounded"),
        *("as they arrive", "one late", "one garbled", "since 1970"),
    ],
)
def test_uneven_stamps_are_no_gap_and_still_show_one(kind, most):
    stamps = uneven(kind)
    stamps[5000:] += 0.5
    samples, [(at, lost)], _ = read(timed(stamps), most, 10_000)
    assert (len(samples), at) == (6000, 5000) and lost == pytest.approx(5000, abs=250)


def test_a_time_column_that_starts_again_is_a_gap_and_is_followed_from_there():
    numbers = np.r_[0:300, 0:100, 150:300]
    assert read(timed(numbers / 1000), 2000)[1] == [(300, 1), (400, 50)]


def test_another_rate_is_refused_as_the_stream_starts():
    with pytest.raises(FlankError, match="2000 Hz, but 1000 Hz"):
        read(timed(["?", *np.arange(300) / 2000]), 2000)


@PIECES
def test_every_second_row_lost_is_a_loss_to_the_end(most):
    samples, gaps, _ = read(timed(np.r_[0:400, 401:800:2] / 1000), most)
    assert len(samples) + sum(lost for _, lost in gaps) == 800
    assert np.diff([at for at, _ in gaps]).max() <= 1 and gaps[-1][0] == len(samples) - 1


@PIECES
def test_a_frozen_time_column_is_told_of_once(most):
    samples, gaps, faults = read(timed(np.minimum(np.arange(1000), 400) / 1000), most)
    assert (len(samples), gaps, ["stands still" in cause for cause in faults]) == (1000, [], [True])


@PIECES
def test_rows_above_a_second_header_are_not_taken_for_its_settings(most):
    samples, _, _ = read(b"Fz,Tz\n" + b"1,2\n" * 300 + b"Tz,x,Fz\n" + b"2,0,1\n" * 300, most)
    assert samples.tolist() == [[1, 2]] * 600


@PIECES
def test_a_new_header_is_read_in_its_own_order(most):
    stream = b"Fz,Tz\n" + b"1,2\n" * 590 + b"Tz,x,Fz\n" + b"2,0,1\n" * 10
    stream += b"Fz,Tz\n" + b"1,2\n" * 300
    samples, _, faults = read(stream + b"Fx,Fz\n" + b"5,1\n" * 300, most)
    assert samples[:900].tolist() == [[1, 2]] * 900
    assert (
        len(samples) == 1200 and (samples[900:, 0] == 1).all() and np.isnan(samples[900:, 1]).all()
    )
    assert faults[0] == "line 905, 'Tz': the value is missing"
