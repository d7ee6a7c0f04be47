"""Every `sh` and `python` block of the docs runs, in order, in one scratch folder a page."""

import re

import pytest

import needs
from snippets import BLOCK, compile_c, run_page

PAGES = [needs.ROOT / "README.md", *sorted((needs.ROOT / "docs").glob("*.md"))]


def anchors(page):
    headings = re.findall(r"^#+ (.*)$", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(p.read_text())], ids=lambda p: p.name
)
def test_the_commands_and_snippets_run(page, tmp_path):
    run_page(page.read_text(), tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), anchor


def test_the_c_snippets_compile(tmp_path):
    text = (needs.ROOT / "docs" / "embedding.md").read_text()
    compile_c(text, tmp_path, needs.program("cc"), needs.ROOT / "cpp" / "include")
