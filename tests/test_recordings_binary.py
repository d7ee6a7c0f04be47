"""NumPy, MATLAB and TDMS recordings, written by those formats' own libraries."""

import sys

import numpy as np
import pytest
from scipy.io import savemat

import needs
from flank.errors import FlankError
from flank.recordings import arrays, describe, read
from flank.signals import Channel, CutLength, Setup

SETUP = Setup(250, (Channel("Fz", "N"), Channel("Tz")), CutLength(samples=20))
VALUES = np.random.default_rng(0).normal(size=(300, 2)).astype(np.float32)
FZ, TZ = VALUES.T.copy()
TIME = np.arange(300) / 250


def save_v73(path, variables):
    needs.package("hdf5storage").savemat(str(path), variables, store_python_metadata=False)


def save_tdms(path, groups, **properties):
    nptdms = needs.package("nptdms")
    with nptdms.TdmsWriter(path) as writer:
        for half in (slice(150), slice(150, None)):
            writer.write_segment(
                [
                    nptdms.ChannelObject(group, name, values[half], properties)
                    for group, channels in groups.items()
                    for name, values in channels.items()
                ]
            )
    return path


SAVERS = {
    "a.npz": lambda path, variables: np.savez(path, **variables),
    "v5.mat": savemat,
    "v7.mat": lambda path, variables: savemat(path, variables, do_compression=True),
    "v73.mat": save_v73,
}
VARIABLES = {
    "vectors": {"Tz": TZ, "Fz": FZ, "fs": 250.0, "gains": np.ones(3), "note": "trial 7"},
    "vectors and time": {"t": TIME, "Fz": FZ[:, None], "Tz": TZ[None]},
    "matrix": {"data": VALUES, "sample_rate_hz": 250},
    "matrix on its side": {"data": VALUES.T, "dt": 0.004},
    "matrix with time": {"data": np.c_[TIME, VALUES]},
    "matrix beside time": {"data": VALUES, "time": TIME},
    "matrix with names": {"data": VALUES[:, ::-1], "channels": ["Tz", "Fz"], "Fs": 250},
}


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(arrays, "BLOCK_SAMPLES", 128)


@pytest.mark.parametrize("layout", VARIABLES)
@pytest.mark.parametrize("name", SAVERS)
def test_variables_become_channels(tmp_path, name, layout):
    SAVERS[name](tmp_path / name, VARIABLES[layout])
    np.testing.assert_array_equal(read(tmp_path / name, SETUP), VALUES, strict=True)
    found = describe(tmp_path / name)
    assert (len(found.channels), found.samples, found.sample_rate_hz) == (2, 300, 250)


@pytest.mark.parametrize("save", [savemat, save_v73])
def test_a_struct_holds_channels(tmp_path, save):
    save(tmp_path / "a.mat", {"run": {"Fz": FZ, "Tz": TZ}})
    np.testing.assert_array_equal(read(tmp_path / "a.mat", SETUP), VALUES)


@pytest.mark.parametrize("name", SAVERS)
@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"Fz": FZ, "Tz": TZ[:-1]}, "300 samples but 'Tz' has 299"),
        ({"Fz": FZ, "Tz": TZ, "fs": 1000}, "1000 Hz, but 250 Hz"),
        ({"Fz": FZ, "Tz": TZ * 1j}, "no column 'Tz'"),
        ({"a": VALUES, "b": VALUES}, "no column 'Fz'"),
        ({"cube": np.ones((30, 3, 3))}, "no arrays of real numbers"),
    ],
)
def test_unusable_variables_are_refused(tmp_path, name, variables, cause):
    SAVERS[name](tmp_path / name, variables)
    with pytest.raises(FlankError, match=f"{name}: .*{cause}"):
        read(tmp_path / name, SETUP)


@pytest.mark.parametrize(
    "array",
    [VALUES, VALUES.T, VALUES.astype(">f8"), np.rec.fromarrays([TZ, FZ], names="Tz,Fz")],
)
def test_npy(tmp_path, array):
    np.save(tmp_path / "a.npy", array)
    np.testing.assert_array_equal(read(tmp_path / "a.npy", SETUP), VALUES, strict=True)


class Touches:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


@pytest.mark.parametrize(("name", "save"), [("a.npy", np.save), ("a.npz", np.savez)])
def test_nothing_is_unpickled(tmp_path, name, save):
    save(tmp_path / name, np.array([Touches(tmp_path / "ran")]))
    with pytest.raises(FlankError, match="never unpickles"):
        read(tmp_path / name, SETUP)
    assert not (tmp_path / "ran").exists()


def test_tdms_states_rate_and_units(tmp_path):
    path = save_tdms(tmp_path / "a.tdms", {"g": {"Tz": TZ, "Fz": FZ}}, wf_increment=0.004)
    np.testing.assert_array_equal(read(path, SETUP), VALUES)
    assert describe(path).sample_rate_hz == 250
    with pytest.raises(FlankError, match="in Volts, but N is expected"):
        read(save_tdms(path, {"g": {"Tz": TZ, "Fz": FZ}}, unit_string="Volts"), SETUP)


def test_tdms_groups_tell_channels_apart(tmp_path):
    path = save_tdms(tmp_path / "a.tdms", {"a": {"Fz": TZ, "Tz": TZ}, "b": {"Fz": FZ}})
    assert describe(path).channels == ("a/Fz", "Tz", "b/Fz")
    with pytest.raises(FlankError, match="both 'a/Fz' and 'b/Fz'"):
        read(path, SETUP)
    setup = Setup(250, (Channel("Fz", column="b/Fz"), Channel("Tz")), SETUP.cut)
    np.testing.assert_array_equal(read(path, setup), VALUES)


def test_tdms_with_a_scaling_that_cannot_be_applied_is_refused(tmp_path):
    scaling = {"NI_Number_Of_Scales": 1, "NI_Scale[0]_Scale_Type": "Novel"}
    with pytest.raises(FlankError, match="Unsupported scale type"):
        read(save_tdms(tmp_path / "a.tdms", {"g": {"Fz": FZ, "Tz": TZ}}, **scaling), SETUP)


def test_daqmx_raw_data_is_scaled():
    nptdms, path = needs.package("nptdms"), needs.data("formats/raw1.tdms")
    counts = nptdms.TdmsFile.read(path)["Layer Data"]["Seventh Cha"].raw_data
    samples = read(path, Setup(50000, (Channel("Seventh Cha", "V"),), SETUP.cut))
    np.testing.assert_allclose(samples[:, 0], counts * 10.0 / 32767, rtol=1e-6)


@pytest.mark.parametrize("name", [*SAVERS, "a.npy", "a.tdms"])
def test_a_file_cut_short_anywhere_is_refused(tmp_path, name):
    savers = SAVERS | {
        "a.npy": lambda path, _: np.save(path, VALUES),
        "a.tdms": lambda path, variables: save_tdms(path, {"g": variables}),
    }
    path = tmp_path / name
    savers[name](path, {"Fz": FZ, "Tz": TZ})
    whole = path.read_bytes()
    for size in range(0, len(whole) - 8, len(whole) // 97 + 1):
        path.write_bytes(whole[:size])
        if not whole[size:].startswith(b"TDSm"):  # whole segments make a whole file
            with pytest.raises(FlankError, match=name):
                read(path, SETUP)


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "nptdms", None)
    with pytest.raises(FlankError, match=r'pip install ".\[tdms\]"'):
        read(tmp_path / "a.tdms", SETUP)


@pytest.mark.parametrize("name", ["a.csv", "a.npy", "a.mat"])
def test_a_missing_file_is_named(tmp_path, name):
    with pytest.raises(FlankError, match=f"{name}: No such file"):
        read(tmp_path / name, SETUP)
