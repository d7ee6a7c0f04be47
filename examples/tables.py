"""How the studies print their findings."""

from __future__ import annotations

from collections.abc import Iterable, Sequence


def show_table(title: str, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """As Markdown, which reads well enough in a terminal and can be pasted into a report."""
    cells = [[str(cell) for cell in row] for row in (headings, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    print(f"{title}\n")
    for row in cells:
        print("|", " | ".join(map(str.ljust, row, widths)), "|")
    print(flush=True)
