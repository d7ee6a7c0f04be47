"""A model: the bytes of a .flank file, checked and loaded by the runtime."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import Any

from flank import _runtime
from flank.errors import FlankError
from flank.files import PathLike, read_whole, write_whole
from flank.model import file as model_file
from flank.model.parts import Calibration, ModelParts
from flank.network import Network


class Model:
    """Immutable, so one can serve many monitors. `kernels` picks one of `kernel_sets()`."""

    def __init__(self, data: bytes, kernels: str | None = None) -> None:
        self.data = bytes(data)
        self._native = _runtime.Model(self.data, kernels)
        try:
            self._current = self.data
            if self.data[8] < model_file.VERSION:
                self._current = model_file.migrate(self.data, self._native.sections())
                self._native = _runtime.Model(self._current, kernels)
            self.setup = model_file.read_setup(self.sections)
            self.notes = model_file.read_notes(self.sections)
        except (LookupError, TypeError, ValueError):
            raise FlankError("damaged: its setup or its notes cannot be read") from None

    @classmethod
    def build(cls, parts: ModelParts, kernels: str | None = None) -> Model:
        return cls(model_file.encode(parts), kernels)

    def save(self, path: PathLike) -> None:
        """Write it in today's format, whichever it was loaded from."""
        write_whole(path, self._current)

    def check_limit(self, limit: float) -> None:
        """Refuse a limit far past the wear that training measured."""
        too_large, meant = self._native.check_limit(limit)
        if too_large:
            given = f"{limit:,.0%} of life" if self.target == "life_used" else f"{limit:g} mm"
            guess = f"; did you mean {meant:g}?" if meant else ""
            raise FlankError(f"a limit of {given} is far past what training measured{guess}")

    @cached_property
    def sections(self) -> model_file.Sections:
        return self._native.sections()

    @cached_property
    def network(self) -> Network | None:
        """None in a model that only guards."""
        return model_file.read_network(self.sections)

    @cached_property
    def calibration(self) -> Calibration:
        stored = model_file.read_calibration(self.sections)
        return stored if self._native.limit() else replace(stored, limit=None)

    @property
    def target(self) -> str | None:
        """What an estimate is: wear_mm, life_used or state; None in a model that only guards."""
        return self.calibration.target

    @property
    def cut_samples(self) -> int:
        """A cut's length; where that follows the context, the longest in training."""
        return int(self.sections["cut.samples"].item())

    @property
    def has_guard(self) -> bool:
        return "guard.margins" in self.sections

    @property
    def kernels(self) -> str:
        return self._native.kernels()

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self.data,)

    def __repr__(self) -> str:
        return f"<flank.Model of {self.target or 'alarms'} from {self.setup.channel_names}>"


def load(path: PathLike, kernels: str | None = None) -> Model:
    """Read a .flank file."""
    data = read_whole(path, _runtime.MAX_MODEL_BYTES)
    try:
        return Model(data, kernels)
    except FlankError as error:
        raise FlankError(f"{path}: cannot be used as a flank model: {error}") from None
