"""The runtime's folders depend on each other one way only."""

import graphlib
import re
from collections import defaultdict

import needs

SOURCE = needs.ROOT / "cpp" / "src"


def test_no_two_folders_of_the_runtime_include_each_other():
    uses = defaultdict(set)
    for path in SOURCE.rglob("*.*"):
        own = path.relative_to(SOURCE).parts[0].partition(".")[0]
        uses[own] |= set(re.findall(r'#include "(\w+)', path.read_text())) - {own}
    assert list(graphlib.TopologicalSorter(uses).static_order())[-1] == "api"
