"""`flank init` proposes operations where cuts take turns, and nowhere else."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

import flank
import needs
from flank.campaign.draft import draft_campaign
from flank.campaign.grouping import Outline, operations_of
from flank.simulate.cutting import END_MILL
from flank.simulate.job_files import write_campaign

FLAT, RAMP = np.ones((8, 1)), np.linspace(0.5, 1.5, 8)[:, None]
PROPOSED = {"spot": "op1", "rough": "op2", "finish": "op3"}


def grouped(kinds, program, noise=0.02, seed=0):
    """Three tools, whose load doubles with wear and steps up with a new batch."""
    random, outlines = np.random.default_rng(seed), []
    for gain in random.lognormal(sigma=0.05, size=3):
        for index, kind in enumerate(program):
            age, (samples, loads) = index / len(program), kinds[kind]
            level = gain * 2**age * (1.2 if age > 0.5 else 1) * random.lognormal(sigma=noise)
            outlines.append(Outline(samples, level * loads))
    return operations_of([tool for tool in "abc" for _ in program], outlines)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("program", [[0, 1] * 20, [0, 0, 0, 0, 1] * 16])
@pytest.mark.parametrize("other", [(140, FLAT), (100, 1.8 * FLAT), (100, RAMP)])
def test_groups_are_told_by_length_level_or_shape(other, program, seed):
    assert grouped([(100, FLAT), other], program, seed=seed) == program * 3


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("noise", [0, 0.05, 0.1, 0.2, 0.5])
def test_wear_and_scatter_make_no_groups(noise, seed):
    assert set(grouped([(100, FLAT)], [0] * 60, noise, seed)) == {None}


def test_a_setting_that_changes_for_good_makes_no_groups():
    assert set(grouped([(100, FLAT), (200, RAMP)], [0] * 20 + [1] * 20)) == {None}


def copy(recordings, folder):
    for recording in recordings:
        (folder / recording.tool).mkdir(exist_ok=True)
        shutil.copyfile(recording.path, folder / recording.file)


def test_real_end_mills_that_differ_by_damage_get_no_operations(tmp_path):
    original = flank.load_campaign(needs.data("chipped"))
    copy(original.recordings, tmp_path)
    assert draft_campaign(tmp_path, original.setup.sample_rate_hz).campaign.setup.cut.samples
    assert "operation" not in (tmp_path / "recordings.csv").read_text()


@pytest.fixture(scope="module")
def truth(tmp_path_factory):
    return write_campaign(tmp_path_factory.mktemp("mill"), END_MILL, 2, np.random.default_rng(4))


def operations(folder):
    return [recording.operation for recording in flank.load_campaign(folder).recordings]


def test_an_end_mills_three_operations_are_proposed_and_trained_on(tmp_path, truth):
    copy(truth.recordings, tmp_path)
    assert "fall into 3 groups" in draft_campaign(tmp_path).notes[0]
    draft_campaign(tmp_path, 500)
    assert operations(tmp_path) == [PROPOSED[r.operation] for r in truth.recordings]
    draft = flank.load_campaign(tmp_path)
    assert draft.setup.cut.is_learned
    assert flank.train(tmp_path).notes["cuts"] == len(truth.recordings)
    pairs = zip(draft.recordings, truth.recordings, strict=True)
    measured = tuple(replace(row, wear_mm=true.wear_mm) for row, true in pairs)
    model = flank.train(replace(draft, recordings=measured))
    assert (model.target, model.notes["left_out"]) == ("wear_mm", [])


@pytest.mark.parametrize("edit", ["", "# mine\n"])
def test_new_recordings_take_the_names_that_the_user_gave(tmp_path, truth, edit):
    copy(truth.only("edge01").recordings, tmp_path)
    draft_campaign(tmp_path, 500)
    table, settings = tmp_path / "recordings.csv", tmp_path / "campaign.toml"
    for name, proposed in PROPOSED.items():
        table.write_text(table.read_text().replace(proposed, name))
    settings.write_text(settings.read_text() + edit)
    copy(truth.recordings, tmp_path)
    assert draft_campaign(tmp_path).campaign.setup.cut.is_learned
    assert operations(tmp_path) == [r.operation for r in truth.recordings]


def test_a_table_without_operations_is_left_as_it_is(tmp_path, truth):
    rows = truth.only("edge01").recordings
    copy(rows, tmp_path)
    text = "tool,file\n" + "".join(f"{r.tool},{r.file}\n" for r in rows)
    (tmp_path / "recordings.csv").write_text(text)
    draft = draft_campaign(tmp_path, 500)
    assert "does not tell apart" in draft.notes[0] and draft.campaign.setup.cut.samples
    assert (tmp_path / "recordings.csv").read_text() == text
