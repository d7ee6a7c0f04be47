"""The signals of one simulated cut in steel, by a face mill, an end mill or a drill.

The forces come from a dynamometer. The torque is the spindle drive's, which lags.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from flank.recordings import Samples
from flank.signals import Channel, CutLength, Setup, Trigger

RATE_HZ = 500.0
CHANNELS = (Channel("torque", "N m"), Channel("thrust", "N"), Channel("side", "N"))
TRIGGER = Trigger("torque", 0.3)  # under half the lightest cut
SETUP = Setup(RATE_HZ, CHANNELS, CutLength(), TRIGGER)
WEAR_LIMIT_MM = 0.3

IDLE_S = 0.25  # before and after each cut
FEED_LAG_S = 0.02  # the axes take this long to follow an override
SENSOR_LAG_S = (0.05, 0.001, 0.001)
IDLE_NOISE = (0.015, 3.0, 3.0)
STEPS_PER_UNIT = (1000, 10, 10)
CHIP_EXPONENT = 0.75  # Kienzle's law: a thinner chip takes more force for its size
RUBBING_NEW = np.array([0.05, 0.15, 0.1])  # the flank's share of each load, whatever the feed
RUBBING_WORN = np.array([0.2, 0.5, 0.4])  # what it adds by the wear limit
CHIP_LOSS = 0.6  # of its cut, which a chipped tooth leaves to the next
CHIP_RUBBING_MM = 0.08  # a chip rubs like so much more wear

Signal = NDArray[np.float64]


@dataclass(frozen=True)
class Operation:
    name: str
    seconds: float  # at the programmed feed
    rpm: float
    loads: tuple[float, float, float]  # of a new edge, fully engaged
    path: tuple[tuple[float, float], ...]  # the engagement at each share of the way
    interrupted: float  # how far the load swings as teeth come and go


@dataclass(frozen=True)
class ToolType:
    name: str
    id: str  # its place in the magazine
    teeth: int
    life_parts: int  # until a usual edge reaches the wear limit
    operations: tuple[Operation, ...]  # of one part, in order


_ACROSS = ((0, 0), (0.15, 1), (0.85, 1), (1, 0))
_PLUNGE = ((0, 0), (0.25, 0.8), (0.9, 1), (1, 0))
_CORNER = ((0, 0), (0.08, 1), (0.5, 1), (0.58, 1.35), (0.66, 1), (0.92, 1), (1, 0))
_WALL = ((0, 0), (0.05, 1), (0.95, 1), (1, 0))
_THROUGH = ((0, 0), (0.12, 0.95), (0.88, 1.05), (1, 0))  # chips pack as the hole deepens
_HOLE = Operation("hole", 1.2, 3100, (3.4, 1300, 40), _THROUGH, 0.02)
FACE_MILL = ToolType(
    "face-mill", "T1", 5, 45, (Operation("face", 1.8, 1270, (8.4, 220, 420), _ACROSS, 0.12),)
)
END_MILL = ToolType(
    "end-mill",
    "T2",
    4,
    25,
    (
        Operation("spot", 0.6, 2300, (2.2, 600, 60), _PLUNGE, 0.04),
        Operation("rough", 2.0, 2650, (4.6, 260, 850), _CORNER, 0.15),
        Operation("finish", 1.3, 3300, (0.8, 50, 160), _WALL, 0.3),
    ),
)
DRILL = ToolType("drill", "T3", 2, 28, (_HOLE, _HOLE))
TOOL_TYPES = (FACE_MILL, END_MILL, DRILL)


class Edge:
    """One cutting edge from new. Each has its own grind, runout and life."""

    def __init__(self, tool: ToolType, random: np.random.Generator) -> None:
        self.tool, self._random = tool, random
        self.cuts, self.is_chipped, self._age = 0, False, 0.0
        part_s = sum(operation.seconds for operation in tool.operations)
        self._life_s = tool.life_parts * part_s * random.lognormal(sigma=0.2)
        self._gains = random.lognormal(sigma=0.03, size=len(CHANNELS))
        self._shares = 1 + random.normal(scale=0.03, size=tool.teeth)

    @property
    def wear_mm(self) -> float:
        """A quick run-in, steady wear, and a faster end."""
        age = self._age
        return WEAR_LIMIT_MM * (0.2 * -math.expm1(-10 * age) + 0.6 * age + 0.2 * age**3)

    def cut(
        self,
        operation: Operation,
        hardness: float = 1.0,
        overrides: tuple[tuple[int, float], ...] = (),
        breaks_at: int | None = None,
    ) -> Samples:
        """Samples x CHANNELS, idle at both ends. Each override holds from its sample on."""
        random = self._random
        feed, way = _motion(operation, overrides)
        engaged = np.interp(way, *np.array(operation.path).T)
        if breaks_at is not None:
            engaged[breaks_at:] = 0

        land = (self.wear_mm + (CHIP_RUBBING_MM if self.is_chipped else 0)) / WEAR_LIMIT_MM
        chip = np.outer(feed**CHIP_EXPONENT * self._teeth(operation, len(feed)), 1 - RUBBING_NEW)
        # Without feed the tool cuts itself free, and the flank stops rubbing too.
        rubbing = np.outer(-np.expm1(-10 * feed), RUBBING_NEW + RUBBING_WORN * land)
        loads = (chip + rubbing) * engaged[:, None] * operation.loads * self._gains * hardness
        loads *= random.lognormal(sigma=0.01) * random.normal(1, 0.03, loads.shape)
        sensed = np.column_stack(list(map(_lagged, loads.T, SENSOR_LAG_S)))
        sensed += random.normal(0, IDLE_NOISE, sensed.shape)

        self.cuts += 1
        self._age += operation.seconds * hardness**2 * random.lognormal(sigma=0.15) / self._life_s
        return (np.round(sensed * STEPS_PER_UNIT) / STEPS_PER_UNIT).astype(np.float32)

    def _teeth(self, operation: Operation, samples: int) -> Signal:
        """The load, about 1, as each tooth takes its turn."""
        shares = self._shares.copy()
        if self.is_chipped:
            shares[:2] += CHIP_LOSS * shares[0] * np.array([-1, 1])
        turns = np.arange(samples) / RATE_HZ * operation.rpm / 60 + self._random.random()
        passes = turns * len(shares)
        own = (shares / shares.mean())[passes.astype(int) % len(shares)] ** CHIP_EXPONENT
        return np.asarray(own * (1 - operation.interrupted * np.cos(2 * np.pi * passes)))


def sample_at(operation: Operation, share: float) -> int:
    """When the tool is that share of its way, at the programmed feed."""
    return round((IDLE_S + share * operation.seconds) * RATE_HZ)


def _motion(
    operation: Operation, overrides: tuple[tuple[int, float], ...]
) -> tuple[Signal, Signal]:
    """At each sample, the actual feed over the programmed one, and the share of the way gone."""
    last, final = overrides[-1] if overrides else (0, 1.0)
    asked = np.ones(last + math.ceil((operation.seconds + 3 * IDLE_S) * RATE_HZ / final))
    for sample, share in overrides:
        asked[sample:] = share
    feed = _lagged(asked - asked[0], FEED_LAG_S) + asked[0]
    way = (np.cumsum(feed) / RATE_HZ - IDLE_S) / operation.seconds
    end = np.searchsorted(way, 1 + IDLE_S / operation.seconds)
    return np.maximum(feed[:end], 0), way[:end]


def _lagged(signal: Signal, seconds: float) -> Signal:
    """Through a first-order lag, from rest."""
    response = np.exp(-np.arange(math.ceil(12 * seconds * RATE_HZ)) / (seconds * RATE_HZ))
    return np.convolve(signal, response / response.sum())[: len(signal)]
