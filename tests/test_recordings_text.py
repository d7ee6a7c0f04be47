"""Text recordings, as people and acquisition systems save them."""

import io
import os
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

import needs
from flank.errors import FlankError
from flank.recordings import describe, read, read_blocks, read_live
from flank.recordings.live import Silence
from flank.recordings.text import reader as text_reader
from flank.signals import Channel, CutLength, Setup

SETUP = Setup(250, (Channel("Fz", "N"), Channel("Tz")), CutLength(samples=20))


def signals(count):
    return np.random.default_rng(count).normal(0, 900, (count, 2)).round(3)


def rows(values, form="{a},{b}\n"):
    return "".join(
        form.format(a=a, b=b, n=n, t=n / 250, ms=4 * n) for n, (a, b) in enumerate(values.tolist())
    )


def german(lines):
    return lines.replace(".", ",")


@pytest.fixture
def saved(tmp_path):
    def save(content):
        path = tmp_path / "hole.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


LAYOUTS = {
    "plain": lambda v: "Fz,Tz\n" + rows(v),
    "no last line end": lambda v: "Fz,Tz\n" + rows(v).strip(),
    "windows": lambda v: "\ufeffFz,Tz\r\n" + rows(v, "{a},{b}\r\n"),
    "doubled line ends": lambda v: "Fz,Tz\r\r\n" + rows(v, "{a},{b}\r\r\n"),
    "old mac": lambda v: "Fz,Tz\r" + rows(v, "{a},{b}\r"),
    "utf-16": lambda v: ("Fz\tTz\r\n" + rows(v, "{a}\t{b}\r\n")).encode("utf-16"),
    "windows-1252": lambda v: ("Prüfung 3\nFz;Tz\n" + rows(v, "{a};{b}\n")).encode("cp1252"),
    "decimal comma": lambda v: "Fz;Tz\n" + german(rows(v, "{a};{b}\n")),
    "quoted decimal comma": lambda v: "Fz,Tz\n" + german(rows(v, '"{a}","{b}"\n')),
    "thousands": lambda v: "Fz\tTz\n" + rows(v, "{a:,}\t{b:,}\n"),
    "spaces after commas": lambda v: "Fz, Tz\n" + rows(v, "{a}, {b}\n"),
    "aligned": lambda v: "   Fz [N]     Tz\n" + rows(v, "{a:12} {b:12}\n"),
    "case and order": lambda v: "TZ,fz\n" + rows(v, "{b},{a}\n"),
    "titles": lambda v: "Trial 7, drill 2\nRate,250\n\nFz,Tz\n" + rows(v),
    "padded titles": lambda v: "Trial,,\n,,\nt,Fz,Tz\n" + rows(v, "{t},{a},{b}\n"),
    "units row": lambda v: "Time,Fz,Tz\nms,Newtons,Nm\n" + rows(v, "{ms},{a},{b}\n"),
    "units in names": lambda v: "Time (s),Fz [N],Tz (Nm)\n" + rows(v, "{t},{a},{b}\n"),
    "commented header": lambda v: "# Tz Fz\n" + rows(v, "{b:e} {a:e}\n"),
    "pandas index": lambda v: ",Fz,Tz\n" + rows(v, "{n},{a},{b}\n"),
    "pandas numbering": lambda v: "0,1\n" + rows(v),
    "comment column": lambda v: "Fz,Tz,note\n" + rows(v, '{a},{b},"ok, go on"\n'),
    "open quote": lambda v: "Fz,Tz,note\n" + rows(v, '{a},{b},"ok\n'),
    "time of day": lambda v: "at,Fz,Tz\n" + rows(v, "2026-01-02 10:00:{t:06.3f},{a},{b}\n"),
    "trailing delimiter": lambda v: "Fz;Tz\n" + rows(v, "{a};{b};\n"),
    "empty rows": lambda v: "Fz,Tz\n\n" + rows(v, "{a},{b}\n,\n\n"),
    "header again": lambda v: "Fz,Tz\n" + rows(v[:2]) + "Fz,Tz\n" + rows(v[2:]),
    "footnote": lambda v: "Fz,Tz\n" + rows(v) + "End of data\n",
    "no header": rows,
    "no header, with a mark": lambda v: "\ufeff" + rows(v),
    "no header, with time": lambda v: rows(v, "{t}\t{a}\t{b}\n"),
    "halsampler": lambda v: rows(v, "{a:f} {b:f} \n"),
    "halsampler -t": lambda v: "overrun\n" + rows(v, "{n} {a:f} {b:f} \n"),
}


@pytest.mark.parametrize("count", [5, 4000])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_reads_like_a_clean_file(saved, monkeypatch, layout, count):
    monkeypatch.setattr(text_reader, "CHUNK_BYTES", 9001)
    values = signals(count)
    path = saved(LAYOUTS[layout](values))
    samples = read(path, SETUP)
    assert samples.flags.c_contiguous
    np.testing.assert_array_equal(samples, values.astype(np.float32), strict=True)
    found = describe(path)
    assert found.samples == count
    assert sorted(found.mean) == pytest.approx(sorted(values.mean(axis=0)))
    assert found.sample_rate_hz in (250, None)


class Trickle(io.RawIOBase):
    def __init__(self, data, step):
        self.data, self.step = io.BytesIO(data), step

    def read(self, size):
        return self.data.read(self.step)


def blocks_of(pipe, raw=False):
    return (got for got in read_live(pipe, SETUP, raw) if not isinstance(got, Silence))


@pytest.mark.parametrize("step", [3, 50])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_reads_from_a_pipe(layout, step):
    values = signals(30)
    content = LAYOUTS[layout](values)
    pipe = Trickle(content.encode() if isinstance(content, str) else content, step)
    samples = np.concatenate(list(blocks_of(pipe)))
    np.testing.assert_array_equal(samples, values.astype(np.float32))


@pytest.mark.parametrize("before", [1, 3000])
@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("1.5,", "'Tz': the value is missing"),
        ("1.5", "only 1 of 2 values"),
        ("1,5,2,5", "both separator and decimal mark"),
        ("#N/A,2", "'#N/A' is not a number"),
        ("1.5,1_0", "'1_0' is not a number"),
        ("buffer overflow", "not a row of numbers"),
        ("overrun", "samples were lost"),
    ],
)
def test_a_faulty_line_is_named(saved, monkeypatch, before, line, cause):
    monkeypatch.setattr(text_reader, "CHUNK_BYTES", 9001)
    path = saved(f"Fz,Tz\n{rows(signals(before))}{line}\n{rows(signals(3000))}")
    with pytest.raises(FlankError, match=f"hole.csv: line {before + 2}\\b.*{cause}"):
        read(path, SETUP)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("Fz,Tz\n", "no rows of numbers"),
        (b"\x89PNG\0\0\n1,2\n", "neither text"),
        ("Fz,Tzz\n1,2\n", "no column 'Tz'; did you mean 'Tzz'"),
        ("Fz,Tz,Fz\n1,2,3\n", "could be channel 'Fz'"),
        ("Fz,Tz\nabc,2\n1,2\n3,4\n", "line 2"),
        ("Fz,Tz\nabc,def\n1,2\n3,4\n", "line 2"),
        ("1.5,\n1,2\n3,4\n", "line 1"),
        ("Fz;Tz\n1.234;5\n", "'1.234' is ambiguous"),
        ("Fz\tTz\n1,234\t5\n", "'1,234' is ambiguous"),
        ("Fz [kN],Tz\n1,2\n", "in kN, but N is expected"),
        ("Fz,Tz\nstone,furlong\n1,2\n", "line 2"),
        ("# Sample rate: 1 kHz\nFz,Tz\n1,2\n", "1000 Hz, but 250 Hz"),
        ("time,Fz,Tz\n0,1,2\n0.002,1,2\n0.004,1,2\n", "500 Hz, but 250 Hz"),
        ("at,Fz,Tz\n" + rows(signals(9), "10:00:00.{n}00,{a},{b}\n"), "10 Hz, but 250 Hz"),
        ("5,2,3\n4,5,6\n", "no column names and 3 columns"),
        (rows(signals(9), "{t},{a}\n"), "1 columns of numbers beside the time"),
        ("Fz,Tz\n" + "1,2\n" * 20000 + "\0" * 99, "line 20002"),
        ("1," * 40000, "line over 32 KB"),
        ("Samples per channel:,3\nFz,Tz\n1,2\n3,4\n", "holds 2 of the 3 samples"),
    ],
    ids=lambda value: value[:30],
)
def test_what_cannot_be_read_is_refused_by_cause(saved, content, cause):
    with pytest.raises(FlankError, match=f"hole.csv: .*{cause}"):
        read(saved(content), SETUP)


@pytest.mark.parametrize("form", ["{t},{a},{b}\n", "{n} {a} {b} \n"])
@pytest.mark.parametrize("header", [False, True])
def test_a_gap_in_time_or_count_is_refused(saved, form, header):
    lines = rows(signals(400), form).splitlines(keepends=True)
    del lines[100:103]
    names = form.format(t="time", n="sample", a="Fz", b="Tz") * header
    with pytest.raises(FlankError, match=r"jumps from .* at sample 100"):
        read(saved(names + "".join(lines)), SETUP)


@pytest.mark.parametrize(
    "stamps",
    [
        lambda t: t.round(2),
        lambda t: t + np.random.default_rng(0).uniform(0, 0.003, len(t)),
        lambda t: t + 0.003 * (np.arange(len(t)) == 70),
        lambda t: t + 1.7e9,
    ],
)
def test_rounded_or_jittery_time_is_no_fault(saved, stamps):
    lines = "".join(f"{t:.6f},1,2\n" for t in stamps(np.arange(500) / 250))
    assert len(read(saved("time,Fz,Tz\n" + lines), SETUP)) == 500


@pytest.mark.parametrize(
    "title",
    [
        "Rate,2500,2500",
        '"Sample rate: 2,500 Hz"',
        "% fs = 2.5 kS/s",
        "dt [ms],0.4",
        "Scan rate 2500",
    ],
)
def test_a_title_states_the_rate(saved, title):
    assert describe(saved(f"{title}\nFz,Tz\n{rows(signals(9))}")).sample_rate_hz == 2500


@pytest.mark.parametrize("end", ["\r\n", "\r", "\n\n"])
def test_lines_are_counted_whatever_ends_them(saved, monkeypatch, end):
    monkeypatch.setattr(text_reader, "CHUNK_BYTES", 9001)
    content = f"Fz,Tz\n{rows(signals(9000))}1,x\n".replace("\n", end)
    with pytest.raises(FlankError, match=f"line {len(content.strip().splitlines())},"):
        read(saved(content), SETUP)


def test_nan_and_infinity_pass_through(saved):
    for count in (1, 500):
        samples = read(saved("Fz,Tz\n" + "NaN,-Inf\n1e300,2\n" * count), SETUP)
        np.testing.assert_array_equal(samples[:2], [[np.nan, -np.inf], [np.inf, 2]])


def test_a_decimal_comma_may_first_show_late(saved):
    samples = read(saved("Fz;Tz\n" + "0;0\n" * 30000 + "1,234;0,5\n"), SETUP)
    assert samples[-1].tolist() == pytest.approx([1.234, 0.5])


def test_one_column_with_either_decimal_mark(saved):
    setup = replace(SETUP, channels=(Channel("Fz"),))
    assert read(saved("Fz\n1,5\n2\n-0,25\n"), setup).ravel().tolist() == [1.5, 2, -0.25]
    assert read(saved("Fz\n1.125\n"), setup).ravel().tolist() == [1.125]


def test_columns_are_mapped_and_scaled(saved):
    setup = replace(SETUP, channels=(Channel("Fz", "N", "ai1", 1000), Channel("T", scale=-2)))
    assert read(saved("T,ai1 [kN]\n3,0.5\n"), setup).tolist() == [[500, -6]]
    assert read(saved("T,ai1 [V]\n3,0.5\n"), setup).tolist() == [[500, -6]]
    with pytest.raises(FlankError, match="in N, but N is expected after a scale of 1000"):
        read(saved("T,ai1 [N]\n3,500\n"), setup)
    by_place = replace(SETUP, channels=(Channel("Fz", column="column3"),))
    assert read(saved("5,6,7\n1,2,3\n"), by_place).tolist() == [[7], [3]]


def test_a_long_file_is_read_in_bounded_memory(saved, monkeypatch):
    monkeypatch.setattr(text_reader, "CHUNK_BYTES", 2**16)
    path = saved("Fz,Tz\n" + rows(signals(1000)) * 1000)
    read(path, SETUP)
    tracemalloc.start()
    count = sum(map(len, read_blocks(path, SETUP)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 10**6
    assert peak < path.stat().st_size / 5


@pytest.mark.parametrize("raw", [False, True])
def test_a_pipe_yields_each_sample_as_it_comes(raw):
    first, second = np.float32([[1, 2], [3, 4]]) if raw else (b"Fz,Tz\n1,2\n", b"3,4\n")
    reader, writer = os.pipe()
    with os.fdopen(reader, "rb") as pipe:
        blocks = read_live(pipe, SETUP, raw=raw)
        os.write(writer, first)
        assert next(blocks).tolist() == [[1, 2]]
        assert next(blocks) == Silence()
        os.write(writer, second)
        assert next(blocks).tolist() == [[3, 4]]
        os.close(writer)
        assert list(blocks) == []


def test_raw_samples_may_be_split_anywhere():
    values = signals(40).astype("<f4")
    blocks = blocks_of(Trickle(values.tobytes(), 7), raw=True)
    np.testing.assert_array_equal(np.concatenate(list(blocks)), values)
    with pytest.raises(FlankError, match="ends 3 bytes into a sample"):
        list(read_live(io.BytesIO(values.tobytes()[:11]), SETUP, raw=True))
    with pytest.raises(FlankError, match="holds text"):
        list(read_live(io.BytesIO(rows(values).encode()), SETUP, raw=True))


def labview(*segments, x0=0.008, time=0):
    head = "LabVIEW Measurement\t\nSeparator\tTab\nMulti_Headings\tYes\n***End_of_Header***\n"
    return head + "".join(
        f"\nChannels\t2\nSamples\t2\t2\nTime\t09:00:0{n * time}\nY_Unit_Label\tN\tNm\n"
        f"X0\t{n * x0}\nDelta_X\t{step}\t{step}\n***End_of_Header***\nX_Value\tFz\tTz\tComment\n"
        f"\t{n},5\t1\tstart\n\t2\t3\n"
        for n, step in enumerate(segments)
    )


def test_labview_segments_are_joined_if_alike(saved):
    samples = read(saved(labview("0,004", "0,004")), SETUP)
    assert samples.tolist() == [[0.5, 1], [2, 3], [1.5, 1], [2, 3]]
    with pytest.raises(FlankError, match=r"line 22.*Delta_X"):
        read(saved(labview("0,004", "0,002")), SETUP)
    with pytest.raises(FlankError, match=r"line 21: X0 jumps by 0\.004 s"):
        read(saved(labview("0,004", "0,004", x0=0.012)), SETUP)
    with pytest.raises(FlankError, match=r"line 19: Time jumps by 4\.992 s"):
        read(saved(labview("0,004", "0,004", x0=0, time=5)), SETUP)
    with pytest.raises(FlankError, match="holds 3 of the 4 samples"):
        read(saved(labview("0,004", "0,004").removesuffix("\t2\t3\n")), SETUP)


@pytest.mark.parametrize(
    ("name", "rate", "count", "last"),
    [
        ("short", 25600, 10, {"Excitation (Trigger)": 0.680572, "Response (Trigger)": 1.212775}),
        ("no_decimal_separator", 4000, 4, {"ax": 0.059248, "ay": -0.021172, "az": -0.009433}),
        (
            "with_empty_fields",
            1000,
            7,
            {"Dev0/Ai0": -0.020074, "Dev0/Ai2": 7.254639, "Dev0/Ai0 1": -0.020074},
        ),
        (
            "with_comments",
            1,
            9,
            {"Pressão ABS. (MPa)": 1.717152, "Temperatura (°C)": 5.407475, "Volume (ml)": 89.8217},
        ),
    ],
)
def test_real_labview_files(name, rate, count, last):
    path = needs.data(f"formats/{name}.lvm")
    found = describe(path)
    assert (found.channels, found.sample_rate_hz, found.samples) == (tuple(last), rate, count)
    samples = read(path, Setup(rate, tuple(map(Channel, last)), SETUP.cut))
    assert samples[-1].tolist() == pytest.approx(list(last.values()))


def test_dynoware_exports():
    setup = replace(SETUP, channels=(Channel("thrust", "N"), Channel("torque", "N·m")))
    clean = np.loadtxt(needs.data("drilling/drill01/hole02.csv"), "f4", delimiter=",", skiprows=1)
    np.testing.assert_array_equal(read(needs.data("formats/dynoware.csv"), setup), clean)
    with pytest.raises(FlankError, match=r"line 21: .* both separator and decimal mark"):
        read(needs.data("formats/dynoware_comma_twice.csv"), setup)
