"""The studies in examples/, run as a user runs them."""

import subprocess
import sys

import needs


def study(name, *arguments):
    """The rows of every table that it prints."""
    command = [sys.executable, needs.ROOT / "examples" / f"{name}.py", *arguments]
    lines = subprocess.check_output(command, text=True).splitlines()
    return [[cell.strip() for cell in row.split("|")[1:-1]] for row in lines if row.startswith("|")]


def test_the_first_paper_on_simulated_drills(tmp_path):
    plot = tmp_path / "plot.png"
    rows = study("caggiano2023", "--quick", "--tests", "T2,T4", "--plot", plot)
    errors = [row[2:] for row in rows if row[0] == "simulated T4"]
    assert len(errors) == 5
    assert all(0 < float(error) < 0.02 for pair in errors for error in pair)
    correlations = [row[1:] for row in rows if row[0][-2:-1] == " " and row[0][-1].isdigit()]
    assert len(correlations) == 20
    assert max(abs(float(t2)) for t2, _ in correlations) > 0.9
    assert [row[0] for row in rows[-4:]] == ["Fz", "Tz", "AE", "V"]
    assert plot.read_bytes().startswith(b"\x89PNG")


def test_the_first_papers_split_flatters_it_on_real_tools(tmp_path):
    folders = needs.data("milling"), needs.data("drilling")
    rows = study("caggiano2023", *folders, "--quick", "--tests", "", "--plot", tmp_path / "p.png")
    errors = [row[2:] for row in rows if row[1] == "GRU (42, 21), 2 recent cuts"]
    assert len(errors) == 2
    assert all(float(random) < float(left_out) < 0.3 for random, left_out in errors)


def test_the_second_paper_is_reproduced_and_does_worse_on_another_tool():
    needs.package("sklearn")
    rows = study("nguyen2020", needs.data("milling"), "--quick", "--jobs", "1")
    paper, twin, *through_the_runtime = (row for row in rows if row[0] == "stacked autoencoder")
    assert paper[2] in ("9 of 10", "10 of 10")
    assert twin[2] == "0 of 10"
    assert len(through_the_runtime) == 2
