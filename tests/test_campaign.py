"""campaign.toml and the recordings table, read and written."""

import csv
from dataclasses import replace

import numpy as np
import pytest
from scipy.io import savemat

import needs
from flank.campaign import Campaign, CampaignWriter, load_campaign
from flank.campaign.nasa import import_nasa_milling
from flank.errors import FlankError
from flank.signals import Channel, Context, CutLength, Setup, Trigger

SETTINGS = """\
sample_rate_hz = 1000
channels = ["Fz", "Tz"]
context = ["material"]

[trigger]
channel = "Fz"
threshold = -10

[cut]
thickness_mm = 10
feed_mm_per_rev = 0.2
spindle_rpm = "rpm"

[channel.Fz]
column = "ai0"
scale = 2
unit = "N"
"""
TABLE = """\
tool,file,wear_mm,end_of_life,first_cut,rpm,material
7,a/1.csv,,,,6000,steel
Fräser,b/1.csv,0.125,no,3,7500,cast iron
7,a/2.csv,0.25,yes,,6000,steel
"""


@pytest.fixture
def load(tmp_path):
    def load(settings=SETTINGS, table=TABLE):
        for name, content in (("campaign.toml", settings), ("recordings.csv", table)):
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return load_campaign(tmp_path)

    return load


def without_lines(campaign):
    return campaign.setup, [replace(row, line=0, file="") for row in campaign.recordings]


def test_a_campaign_is_read_whole(load, tmp_path):
    campaign = load()
    assert campaign.setup == Setup(
        1000,
        (Channel("Fz", "N", "ai0", 2), Channel("Tz")),
        CutLength(None, 10, 0.2, "rpm"),
        Trigger("Fz", -10, falling=True),
        (Context("material", ("cast iron", "steel")), Context("rpm")),
    )
    assert campaign.tools == ["7", "Fräser"]
    assert [(r.line, r.wear_mm, r.end_of_life, r.first_cut) for r in campaign.recordings] == [
        (2, None, False, None),
        (3, 0.125, False, 3),
        (4, 0.25, True, None),
    ]
    assert campaign.recordings[1].context == {"material": "cast iron", "rpm": 7500}
    assert [r.path for r in campaign.only(["7"]).recordings] == [
        tmp_path / "a/1.csv",
        tmp_path / "a/2.csv",
    ]
    with pytest.raises(FlankError, match="did you mean 'Fräser'"):
        campaign.only(["Fraser"])


GERMAN = TABLE.replace(",", ";").replace("0.", "0,")
TABLES = {
    "excel": "\ufeff" + TABLE.replace("\n", "\r\n"),
    "german": GERMAN.encode("cp1252"),
    "german thousands": GERMAN.replace("6000", "6.000"),
    "thousands": TABLE.replace("6000", '"6,000"'),
    "unicode text": TABLE.replace(",", "\t").encode("utf-16"),
    "titles and gaps": "Wear trial,,\n\n" + TABLE.replace("\n", "\n,,,\n"),
    "spaces": TABLE.replace(",", " , ").replace("cast iron", "cast\u00a0iron"),
    "names": TABLE.replace("wear_mm,end_of_life", "Wear (mm),End of life").replace("tool", "Tool"),
    "units row": TABLE.replace("material\n", "material\n,,[mm],,,1/min,\n"),
    "notes": TABLE.replace("material\n", "material,notes\n").replace("iron", 'iron,"a,\nb"'),
    "not measured": TABLE.replace("csv,,", "csv,n/a,").replace("yes", "TRUE"),
    "backslashes": TABLE.replace("/", "\\"),
}


@pytest.mark.parametrize("saved_as", TABLES)
def test_a_table_reads_the_same_however_saved(load, saved_as):
    assert without_lines(load(table=TABLES[saved_as])) == without_lines(load())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["Ø5", "c€", "T²°", "ñµaÅ"])
def test_names_survive_every_encoding(load, name, encoding):
    assert load(table=TABLE.replace("Fräser", name).encode(encoding)).tools == ["7", name]


def test_the_table_may_be_a_workbook(load, tmp_path):
    needs.package("python_calamine")
    book, expected = needs.package("openpyxl").Workbook(), load()
    book.active.append(["Read me first"])
    sheet = book.create_sheet()
    for row in csv.reader(TABLE.splitlines()):
        sheet.append([float(cell) if cell[:1].isdigit() else cell or None for cell in row])
    book.save(tmp_path / "recordings.xlsx")
    with pytest.raises(FlankError, match="has both"):
        load_campaign(tmp_path)
    (tmp_path / "recordings.csv").unlink()
    assert load_campaign(tmp_path) == expected


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("sample_rate_hz", "sample_rate", "did you mean 'sample_rate_hz'"),
        ("threshold", "treshold", r"\[trigger\] treshold: unknown key; did you mean 'threshold'"),
        ("[cut]", "wear_limit_mm = 1\n[cut]", "belongs above the first"),
        ('channel = "Fz"', 'channel = "Fzz"', "did you mean 'Fz'"),
        ("[channel.Fz]", "[channel.fz]", "did you mean 'Fz'"),
        ("= 1000", "= 0", "above zero"),
        ("= 1000", "= nan", "finite number"),
        ("= 1000", "= true", "finite number"),
        ("= 1000", "= 1,5", "not valid TOML.*line 1"),
        ('["Fz", "Tz"]', '"Fz"', "must be a list"),
        ('"Tz"', '"Fz"', "names 'Fz' twice"),
        ('"Tz"', ",".join(f'"c{n}"' for n in range(16)), "limit is 16"),
        ('"Tz"', f'"{"x" * 64}"', "longer than 63 bytes"),
        ("thickness_mm = 10", "samples = 100", "either samples or all of"),
        ("thickness_mm = 10", "thickness_mm = 0.1", "line 2.*lasts 5 samples"),
        ('"material"', '"wear_mm"', "can't be context"),
        ('"material"', '"materials"', "did you mean 'material'"),
        ("context", "wear_states_mm = [0.4, 0.2]\ncontext", "must rise"),
        ("scale = 2", "scale = 0", "must not be zero"),
    ],
)
def test_faulty_settings_are_explained(load, old, new, message):
    with pytest.raises(FlankError, match=message):
        load(settings=SETTINGS.replace(old, new))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("tool,", "tol,", "did you mean 'tol'"),
        ("wear_mm", "wear_um", "did you mean 'wear_mm'"),
        ("wear_mm", "VB", "did you mean 'wear_mm'"),
        ("end_of_life", "end_of_live", "did you mean 'end_of_life'"),
        ("first_cut", "wear_mm", "two columns 'wear_mm'"),
        ("material\n", "material\n,,µm\n", "wear_mm in µm"),
        ("0.25", "250", "line 4, wear_mm: .*millimetres"),
        ("0.25", "0,25", "line 4: 8 cells"),
        ("yes", "maybe", "line 4, end_of_life"),
        ("no,3", "no,2.5", "line 3, first_cut"),
        ("yes,", "yes,1", "line 4: first_cut 1 goes back"),
        ("1.csv,,", "1.csv,,yes", "line 4: '7' cuts on after its end_of_life on line 2"),
        ("7500", "", "line 3, rpm: has no value"),
        ("7500", "0", r"line 3, \[cut\]"),
        ("cast iron", "Steel", "spelt 'steel' above"),
        ("cast iron", "4140", "list it under `categorical`"),
        ("Fräser", "", "line 3, tool: is empty"),
        ("cast iron", '"cast iron', "line 3.*quote"),
    ],
)
def test_a_faulty_table_is_explained(load, old, new, message):
    with pytest.raises(FlankError, match=f"recordings.csv.*{message}"):
        load(table=TABLE.replace(old, new))


def test_an_open_quote_in_a_note_swallows_no_rows(load):
    with pytest.raises(FlankError, match=r"line 3.*quote"):
        load(table=TABLE.replace("material\n", "material,notes\n").replace("iron", 'iron,"chipped'))


def test_a_number_with_no_proof_of_its_decimal_mark_is_refused(load):
    with pytest.raises(FlankError, match=r"'6\.000' is ambiguous; write 6000"):
        load(table="tool;file;rpm;material\nA;a.csv;6.000;steel\n")


def test_all_problems_come_at_once(load):
    with pytest.raises(FlankError) as caught:
        load(table=TABLE.replace("0.25", "x").replace("7500", "y"))
    assert len(str(caught.value).splitlines()) == 2


def test_states_come_from_bands_or_a_column(load):
    banded = load("wear_states_mm = [0.2, 0.4]\n" + SETTINGS)
    assert banded.states == ("under 0.2 mm", "0.2 to 0.4 mm", "0.4 mm or more")
    table = "tool,file,rpm,material,state\nA,a,6000,x,Sharp\nA,b,6000,x,\nA,c,6000,x,dull\n"
    named = load('states = ["sharp", "dull"]\n' + SETTINGS, table)
    assert [recording.state for recording in named.recordings] == ["sharp", None, "dull"]
    with pytest.raises(FlankError, match="needs `states"):
        load(table=table)


def test_the_first_recording_gives_units_that_the_rest_must_keep(load, tmp_path):
    (tmp_path / "a").mkdir()
    (tmp_path / "a/1.csv").write_text("ai0 [V],Tz [Nm]\n1,2\n")
    (tmp_path / "a/2.csv").write_text("ai0 [V],Tz [Ncm]\n1,200\n")
    campaign = load()
    assert campaign.read(campaign.recordings[0]).tolist() == [[2, 2]]
    with pytest.raises(FlankError, match="in Ncm, but Nm is expected"):
        campaign.read(campaign.recordings[2])


def test_what_is_written_reads_back_and_runs_no_formula(tmp_path):
    tools = ["=1+1", "'=1+1", "-2", "@a", "../up", 'a,"b"', "#3", "Fräser"]
    channels = (Channel("=Fz", "N"), Channel("b, c"))
    context = (Context("grade", ("+x", "4140")), Context("offset"))
    setup = Setup(250, channels, CutLength(samples=20), Trigger("=Fz", 0, True), context)
    writer = CampaignWriter(Campaign(tmp_path / "out", setup, (), 0.3, (0.1,), ("a", "b")))
    samples = np.random.default_rng(0).normal(size=(99, 2)).astype(np.float32)
    samples[5] = np.nan, -np.inf
    for index, tool in enumerate(tools):
        given = {"grade": context[0].categories[index % 2], "offset": -1.234}
        writer.add(tool, samples, context=given, wear_mm=index / 7, state="b", first_cut=4)
    campaign = load_campaign(tmp_path / "out")
    assert campaign == writer.campaign
    assert campaign.tools == tools
    for recording in campaign.recordings:
        assert recording.path.resolve().is_relative_to(tmp_path / "out")
        np.testing.assert_array_equal(campaign.read(recording), samples)
    with (tmp_path / "out/recordings.csv").open(encoding="utf-8") as file:
        texts = [cell for row in csv.reader(file) for cell in row[:-1]]
    assert not any(cell.startswith(("=", "+", "-", "@")) for cell in texts)


def test_the_writer_overwrites_nothing(load, tmp_path):
    campaign = load()
    with pytest.raises(FlankError, match="already exists"):
        CampaignWriter(campaign)
    (tmp_path / "new/A").mkdir(parents=True)
    (tmp_path / "new/A/cut0001.csv").write_text("mine")
    writer = CampaignWriter(Campaign(tmp_path / "new", replace(campaign.setup, context=())))
    assert writer.add("A", np.zeros((5, 2))).file == "A/cut0002.csv"
    assert (tmp_path / "new/A/cut0001.csv").read_text() == "mine"


def test_a_campaign_is_extended_as_its_owner_left_it(tmp_path):
    setup = Setup(250, (Channel("Fz"),), CutLength(samples=20), context=(Context("depth"),))
    blank, samples = Campaign(tmp_path, setup), np.zeros((5, 1))
    CampaignWriter(blank, extend=True)
    CampaignWriter(blank, extend=True).add("A", samples, context={"depth": 2})
    edited = "note;Depth;file;tool;wear_mm;first_cut\r\nok;2;A/cut0001.csv;A;;"
    (tmp_path / "recordings.csv").write_bytes(edited.encode("utf-8-sig"))
    writer = CampaignWriter(blank, extend=True)
    writer.add("A", samples, context={"depth": 1.234}, first_cut=7)
    for tool, wrong, cause in [
        ("A", {"first_cut": 7}, "goes back"),
        ("a", {}, "spelt 'A' above"),
    ]:
        with pytest.raises(FlankError, match=cause):
            writer.add(tool, samples, context={"depth": 1}, **wrong)
    assert load_campaign(tmp_path) == writer.campaign
    assert [r.context["depth"] for r in writer.campaign.recordings] == [2, 1.234]
    assert sorted(path.name for path in tmp_path.glob("*/*")) == ["cut0001.csv", "cut0002.csv"]
    with pytest.raises(FlankError, match="differs in sample rate"):
        CampaignWriter(Campaign(tmp_path, replace(setup, sample_rate_hz=500)), extend=True)


def test_nasa_milling_matches_the_csv_copy(tmp_path):
    import_nasa_milling(needs.data("formats/mill_two_runs.mat"), tmp_path)
    imported, copy = load_campaign(tmp_path), load_campaign(needs.data("milling"))
    assert len(imported.recordings) == 2
    assert replace(imported.setup, context=()) == replace(copy.setup, context=())
    for ours, theirs in zip(imported.recordings, copy.recordings, strict=False):
        assert (ours.file, ours.wear_mm, ours.context) == (
            theirs.file,
            theirs.wear_mm,
            theirs.context,
        )
        np.testing.assert_allclose(imported.read(ours), copy.read(theirs), rtol=1e-5)


def test_another_matlab_file_is_not_imported(tmp_path):
    savemat(tmp_path / "other.mat", {"mill": np.ones(3)})
    with pytest.raises(FlankError, match="is not NASA's"):
        import_nasa_milling(tmp_path / "other.mat", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_table_says_which_tools_started_part_worn_or_were_pulled(load):
    table = (
        "tool,file,start_wear_mm,pulled,rpm,material\nA,1.csv,0.1,,6000,x\nA,2.csv,{},yes,6000,x\n"
    )
    rows = load(table=table.format("")).recordings
    assert [(row.start_wear_mm, row.pulled) for row in rows] == [(0.1, False), (None, True)]
    with pytest.raises(FlankError, match=r"line 3.*start_wear_mm belongs on the first row of 'A'"):
        load(table=table.format(0.2))
    with pytest.raises(FlankError, match=r"line 3.*start_wear_mm"):
        load(table=table.format(150))
