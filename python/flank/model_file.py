"""Blueprints to the bytes of a .flank file, and its sections back to networks.

Only the runtime parses those bytes; what comes back here are the sections it found.
"""

from __future__ import annotations

import json
import struct
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import asdict, fields
from itertools import count, takewhile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flank import network as nn
from flank.blueprint import Blueprint
from flank.errors import FlankError
from flank.signals import MAX_NAME_BYTES, Channel, Context, CutLength, Setup, Trigger

MAGIC = b"FLANKMDL"
VERSION = 1
FLOAT32, FLOAT64, TEXT = 1, 2, 3

Sections = Mapping[str, NDArray[Any]]
Entries = Iterator[tuple[str, Any]]


def encode(blueprint: Blueprint) -> bytes:
    entries = _entries(blueprint)
    body = b"".join(_section(name, value) for name, value in entries if value is not None)
    sealed = struct.pack("<8sII", MAGIC, VERSION, 16 + len(body) + 4) + body
    return sealed + struct.pack("<I", zlib.crc32(sealed))


def _section(name: str, value: Any) -> bytes:
    """Bytes are one text, strings are names, a Python number is a float64, an array float32."""
    array: NDArray[Any]
    if isinstance(value, bytes):
        element, array = TEXT, np.frombuffer(value + b"\0", np.uint8)[None]
    elif isinstance(value, str | tuple):
        element, array = TEXT, _names([value] if isinstance(value, str) else list(value))
    elif np.ndim(value) == 0:
        element, array = FLOAT64, np.array([[value]], "<f8")
    else:
        element, array = FLOAT32, np.atleast_2d(np.asarray(value, "<f4"))
    padding = bytes(-array.nbytes % 8)
    return struct.pack("<52sIII", name.encode(), element, *array.shape) + array.tobytes() + padding


def _names(names: list[str]) -> NDArray[np.uint8]:
    for name in names:
        if len(name.encode()) > MAX_NAME_BYTES:
            raise FlankError(f"the name {name!r} is longer than {MAX_NAME_BYTES} bytes")
    padded = np.array([name.encode() for name in names], f"S{MAX_NAME_BYTES + 1}")
    return padded.view(np.uint8).reshape(-1, MAX_NAME_BYTES + 1)


def _fields(prefix: str, part: Any) -> Entries:
    return ((f"{prefix}.{field.name}", getattr(part, field.name)) for field in fields(part))


def _entries(blueprint: Blueprint) -> Entries:
    yield from _setup_entries(blueprint.setup)
    yield "cut.samples", blueprint.samples
    yield "cut.short_share", blueprint.short_share
    yield from _fields("idle", blueprint.idle)
    yield from _fields("sensors", blueprint.sensors)
    yield from _fields("known", blueprint.known)
    yield from _fields("advice", blueprint.calibration)
    if blueprint.guard:
        yield from _fields("guard", blueprint.guard)
    if blueprint.network:
        yield from _network_entries(blueprint.network)
    about = {"setup": asdict(blueprint.setup), "notes": blueprint.notes}
    yield "about", json.dumps(about, allow_nan=False).encode()


def _setup_entries(setup: Setup) -> Entries:
    yield "sample_rate_hz", setup.sample_rate_hz
    yield "channels", tuple(setup.channel_names)
    yield "channels.units", tuple(channel.unit for channel in setup.channels)
    for i, channel in enumerate(setup.channels):
        yield f"channels.{i}.scale", channel.scale
    yield "context", tuple(setup.context_names)
    for i, context in enumerate(setup.context):
        yield f"context.{i}.categories", context.categories
    if trigger := setup.trigger:
        yield "trigger.channel", setup.channel_names.index(trigger.channel)
        yield "trigger.threshold", trigger.threshold
        yield "trigger.falling", trigger.falling
    cut = setup.cut
    yield "cut.retract_samples", round(cut.retract_s * setup.sample_rate_hz)
    if cut.samples is None:
        factors = cut.thickness_mm, cut.feed_mm_per_rev, cut.spindle_rpm
        names = setup.context_names
        yield "cut.factors", [0 if isinstance(factor, str) else factor for factor in factors]
        yield "cut.sources", [names.index(f) + 1 if isinstance(f, str) else 0 for f in factors]


def _network_entries(network: nn.Network | nn.FrontEnd) -> Entries:
    front_end = network if isinstance(network, nn.FrontEnd) else network.front_end
    yield "front_end.kind", front_end.kind
    yield "front_end.channels", list(front_end.channels)
    yield "front_end.bins", front_end.bins
    if isinstance(network, nn.FrontEnd):
        return
    for e, layers in enumerate(network.encoders):
        for i, layer in enumerate(layers):
            yield from _fields(f"encoder.{e}.{i}", layer)
    head = network.head
    if isinstance(head, nn.StateHead):
        yield "states.names", tuple(head.names)
        yield from _fields("states.output", head.output)
        return
    yield from _fields("conditions", head.conditions)
    for i, cell in enumerate(head.cells):
        yield from _fields(f"gru.{i}", cell)
    yield from _fields("wear.output", head.output)
    yield "wear.window", head.window
    yield "wear.linear", np.reshape(head.linear, (-1, 1))
    yield "wear.log_shift", head.log_shift


def texts(section: NDArray[Any]) -> tuple[Any, ...]:
    return tuple(row.tobytes().partition(b"\0")[0].decode() for row in section)


def read_about(sections: Sections) -> tuple[Setup, dict[str, Any]]:
    about = json.loads(texts(sections["about"])[0])
    stored = about["setup"]
    setup = Setup(
        sample_rate_hz=stored["sample_rate_hz"],
        channels=tuple(Channel(**channel) for channel in stored["channels"]),
        cut=CutLength(**stored["cut"]),
        trigger=stored["trigger"] and Trigger(**stored["trigger"]),
        context=tuple(Context(c["name"], tuple(c["categories"])) for c in stored["context"]),
    )
    return setup, about["notes"]


def read_network(sections: Sections) -> nn.Network | None:
    if "encoder.0.0.bias" not in sections:
        return None

    def numbered(prefix: str) -> Iterator[str]:
        names = (f"{prefix}.{i}" for i in count())
        return takewhile(lambda name: f"{name}.bias" in sections, names)

    def dense(name: str) -> nn.Dense:
        (activation,) = texts(sections[f"{name}.activation"])
        return nn.Dense(sections[f"{name}.weights"], sections[f"{name}.bias"][0], activation)

    def gru(name: str) -> nn.Gru:
        weights = sections[f"{name}.input_weights"], sections[f"{name}.recurrent_weights"]
        return nn.Gru(*weights, sections[f"{name}.bias"][0])

    front_end = nn.FrontEnd(
        kind=texts(sections["front_end.kind"])[0],
        channels=tuple(int(channel) for channel in sections["front_end.channels"][0]),
        bins=int(sections["front_end.bins"].item()),
    )
    channels = range(len(front_end.channels))
    encoders = tuple(tuple(map(dense, numbered(f"encoder.{e}"))) for e in channels)
    if "states.names" in sections:
        states = nn.StateHead(texts(sections["states.names"]), dense("states.output"))
        return nn.Network(front_end, encoders, states)
    rows = {n: sections[f"conditions.{n}"][0] for n in ("low", "high", "shift", "centre", "scale")}
    head = nn.WearHead(
        conditions=nn.Conditions(**rows, products=sections["conditions.products"].astype(int)),
        cells=tuple(map(gru, numbered("gru"))),
        window=int(sections["wear.window"].item()),
        output=dense("wear.output"),
        linear=sections["wear.linear"][:, 0],
        log_shift=sections["wear.log_shift"].item() if "wear.log_shift" in sections else None,
    )
    return nn.Network(front_end, encoders, head)
