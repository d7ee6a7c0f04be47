"""Runs the `sh` and `python` blocks of a page of the docs."""

import os
import re
import subprocess
import sys
from pathlib import Path

BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```$", re.M | re.S)


def run_page(text, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for language, code in BLOCK.findall(text):
        command = ["bash", "-euo", "pipefail"] if language == "sh" else [sys.executable]
        done = subprocess.run(
            [*command, "-c", code],
            cwd=folder,
            env={**os.environ, "PATH": path},
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert done.returncode == 0, f"{code}\n{done.stdout[-2000:]}\n{done.stderr[-2000:]}"


def compile_c(text, folder, compiler, include):
    snippets = re.findall(r"^```c\n(.*?)^```$", text, re.M | re.S)
    assert snippets
    (folder / "snippets.c").write_text("\n".join(snippets))
    flags = "-std=c99", "-Wall", "-Wextra", "-Werror", "-fsyntax-only", f"-I{include}"
    subprocess.run([compiler, *flags, folder / "snippets.c"], check=True)
