"""What the readers of all formats share."""

from __future__ import annotations

import importlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from flank.errors import FlankError


@contextmanager
def reading(path: object, kind: str) -> Iterator[None]:
    """Turn whatever goes wrong inside into a FlankError that names the file."""
    try:
        yield
    except FlankError as error:
        if str(error).startswith(f"{path}:"):
            raise
        raise FlankError(f"{path}: {error}") from None
    except Exception as error:  # on a damaged file, libraries raise errors of any type
        if isinstance(error, OSError) and error.filename:
            raise FlankError(f"{path}: {error.strerror}") from None
        raise FlankError(f"{path}: damaged, cut short or not {kind} ({error})") from error


def optional(module: str, extra: str, path: object) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError:
        raise FlankError(
            f'{path}: needs {module}; in flank\'s folder, run: pip install ".[{extra}]"'
        ) from None
