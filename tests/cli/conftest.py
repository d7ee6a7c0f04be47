import json
import sys
from dataclasses import dataclass, replace

import pytest

import flank
from flank.campaign import CampaignWriter
from flank.cli import main
from flank.signals import Context
from flank.simulate import simulate


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def lines(self):
        return [json.loads(line, parse_constant=pytest.fail) for line in self.out.splitlines()]


@pytest.fixture
def cli(monkeypatch, capsys, tmp_path):
    """Runs the command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*words, code=0):
        monkeypatch.setattr(sys, "argv", ["flank", *map(str, words)])
        with pytest.raises(SystemExit) as ended:
            main()
        result = Result(ended.value.code or 0, *capsys.readouterr())
        assert result.code == code, result.err
        return result

    return run


@pytest.fixture(scope="session")
def drills(tmp_path_factory):
    """Four simulated drills of 20 holes. The model never saw the last."""
    return simulate(tmp_path_factory.mktemp("drills"), "T4", tools=4, holes=20)


@pytest.fixture(scope="session")
def holes(drills):
    return [recording.path for recording in drills.only("drill04").recordings]


@pytest.fixture(scope="session")
def saved(tmp_path_factory):
    def train_and_save(campaign, **settings):
        path = tmp_path_factory.mktemp("model") / "drill.flank"
        flank.train(campaign, **settings).save(path)
        return path

    return train_and_save


@pytest.fixture(scope="session")
def model(drills, saved):
    return saved(replace(drills.only(drills.tools[:3]), wear_limit_mm=0.05))


@pytest.fixture(scope="session")
def guard(drills, saved):
    rows = tuple(replace(row, wear_mm=None) for row in drills.only("drill01").recordings)
    return saved(replace(drills, recordings=rows))


@pytest.fixture(scope="session")
def timed(drills, tmp_path_factory):
    """Drills run to the end of their lives, with a context that counts up and one that does not."""
    context = Context("minutes"), Context("coolant", ("air", "dry"))
    setup = replace(drills.setup, context=context)
    folder = tmp_path_factory.mktemp("timed")
    writer = CampaignWriter(replace(drills, folder=folder, setup=setup, recordings=()))
    for at, tool in enumerate(drills.tools[:3]):
        for cut, row in enumerate(drills.only(tool).recordings[::2], 1):
            values = {"minutes": 2.0 * cut, "coolant": ("air", "dry")[at % 2]}
            writer.add(tool, drills.read(row), context=values, end_of_life=cut == 10)
    return writer.campaign


@pytest.fixture(scope="session")
def timed_model(timed, saved):
    return saved(timed)


@pytest.fixture(scope="session")
def unguarded(drills, saved):
    """Vibration alone, with no trigger and no wear readings."""
    setup = replace(drills.setup, channels=drills.setup.channels[3:], trigger=None)
    rows = tuple(replace(row, wear_mm=None) for row in drills.only("drill01").recordings)
    return saved(replace(drills, setup=setup, recordings=rows))
