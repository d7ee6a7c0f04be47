"""A real halrun, with the component loaded, that a test can type at."""

import io
import subprocess
import time

import numpy as np

import needs

INTEGRATION = needs.ROOT / "integrations" / "linuxcnc"
PERIOD_NS = 1_000_000
THREAD = f"loadrt threads name1=servo-thread period1={PERIOD_NS}"
OUTPUTS = {
    **dict.fromkeys(["estimate", "low", "high", "load"], "f"),
    **dict.fromkeys(["remaining-cuts", "advice", "reason"], "s"),
    **dict.fromkeys(["cuts", "frames", "backlog", "alarm-kinds"], "u"),
    **dict.fromkeys(["cut-done", "change-tool", "alarm", "sensor-fault", "feed-inhibit"], "b"),
    **dict.fromkeys(["learning", "no-room"], "b"),
}
COMMANDS = {
    **dict.fromkeys(["tool-number", "motion-type"], "s"),
    **dict.fromkeys(["stream-break", "fresh-edge", "acknowledge", "start-cut", "end-cut"], "b"),
    "operation": "f",
}
ADVICE = ["unknown", "continue", "change_soon", "change"]
TRAVERSE, FEED = 1, 2
DEPTH, PATIENCE_S = 60_000, 60


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)


def periods(samples, **commands):
    """Rows for `Session.play`: the channels, then COMMANDS, by default tool 1 in a feed move."""
    values = {"tool_number": 1, "motion_type": FEED, **commands}
    columns = [values.pop(name.replace("-", "_"), 0) for name in COMMANDS]
    assert not values
    return np.column_stack([samples, *(np.broadcast_to(c, len(samples)) for c in columns)])


def as_text(rows):
    return "".join(" ".join(f"{value:.10g}" for value in row) + "\n" for row in rows.tolist())


class Session:
    """A shell inside a running halrun. Closing it unloads everything, as a clean exit does."""

    def __init__(self, command, folder):
        self.folder, pipe = folder, subprocess.PIPE
        self.errors = folder / "errors"
        with self.errors.open("w") as errors:
            self.process = subprocess.Popen(
                command, cwd=folder, stdin=pipe, stdout=pipe, stderr=errors, text=True
            )

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        try:
            if not failure and self.process.returncode is None:
                self.process.communicate(timeout=PATIENCE_S)
                assert self.process.returncode == 0, self.errors.read_text()
        finally:
            self.kill()

    def kill(self):
        self.process.kill()
        self.process.__exit__(None, None, None)

    def shell(self, command):
        self.process.stdin.write(f"timeout {PATIENCE_S} {command}\necho exit $?\n")
        self.process.stdin.flush()
        lines = []
        while (line := self.process.stdout.readline()) and not line.startswith("exit "):
            lines.append(line)
        assert line == "exit 0\n", f"{command}: {line}{self.errors.read_text()}"
        return "".join(lines)

    def get(self, pin):
        text = self.shell(f"halcmd getp {pin if '.' in pin else 'flank.0.' + pin}").strip()
        return text == "TRUE" if text in ("TRUE", "FALSE") else float(text)

    def set(self, pin, value):
        self.shell(f"halcmd setp flank.0.{pin} {value}")

    def sampled(self, count=None):
        """OUTPUTS in the next periods, by default in all so far."""
        count = count or int(self.get("sampler.0.curr-depth"))
        # Each halsampler after the first starts by reporting an overrun that never was.
        text = self.shell(f"halsampler -n {count}").removeprefix("overrun\n")
        table = np.loadtxt(io.StringIO(text), ndmin=2)
        return np.rec.fromarrays(table.T, names=[name.replace("-", "_") for name in OUTPUTS])

    def play(self, *parts, then=TRAVERSE):
        """Starts the thread, gives the pins a row a period, and returns OUTPUTS for each."""
        rows = np.vstack(parts)
        rest = rows[-1:].copy()
        rest[:, -len(COMMANDS) + 1] = then
        (self.folder / "rows").write_text(as_text(np.vstack([rows, rest])))
        self.shell("halstreamer rows")
        self.shell("halcmd start")
        return self.sampled(len(rows))


class Machine:
    """A configuration folder, which outlives the sessions that run in it."""

    def __init__(self, module, folder):
        self.folder, self.sandbox = folder, [INTEGRATION / "sandbox", module]
        self.state = folder / "flank.0.state"
        self.source = "model=model.flank"
        folder.chmod(0o777)

    def use(self, model):
        self.model = model
        model.save(self.folder / "model.flank")
        return self

    def halrun(self, *lines, threads=THREAD):
        (self.folder / "test.hal").write_text("\n".join([threads, *lines, ""]))
        return [*self.sandbox, "halrun", "-f", "test.hal"]

    def session(self, arguments, *lines):
        """With the thread not yet started. `sampler` will note OUTPUTS in every period."""
        command = self.halrun(
            f"loadrt flank {self.source} period={PERIOD_NS} {arguments}",
            f"loadrt sampler depth={DEPTH} cfg={''.join(OUTPUTS.values())}",
            *(f"net {pin} flank.0.{pin} sampler.0.pin.{i}" for i, pin in enumerate(OUTPUTS)),
            *lines,
            "addf flank.0 servo-thread",
            "addf sampler.0 servo-thread",
            "loadusr -w sh",
        )
        return Session(command, self.folder)

    def with_pins(self, *lines, arguments="", channels=None):
        """A session in which `streamer` drives the channels and COMMANDS."""
        channels = channels or [f"channel.{name}" for name in self.model.setup.channel_names]
        pins = {**dict.fromkeys(channels, "f"), **COMMANDS}
        return self.session(
            arguments,
            f"loadrt streamer depth={DEPTH} cfg={''.join(pins.values())}",
            *(f"net {pin} streamer.0.pin.{i} flank.0.{pin}" for i, pin in enumerate(pins)),
            "addf streamer.0 servo-thread",
            *lines,
        )


def assert_same_cuts(outputs, events):
    """The pins, in the periods that ended a cut, against events as `flank monitor` prints them."""
    pins, cuts = outputs[outputs.cut_done == 1], [e for e in events if e["event"] == "cut"]
    assert [ADVICE[int(advice)] for advice in pins.advice] == [cut["advice"] for cut in cuts]
    assert pins.cuts.tolist() == [cut["cut"] for cut in cuts]
    assert pins.change_tool.tolist() == [cut["advice"] == "change" for cut in cuts]
    remaining = [-1 if cut["remaining_cuts"] is None else cut["remaining_cuts"] for cut in cuts]
    assert pins.remaining_cuts.tolist() == remaining
    assert np.isfinite(pins.estimate).any()
    for name in ("estimate", "low", "high"):
        # halsampler prints six decimals.
        np.testing.assert_allclose(pins[name], np.array([c[name] for c in cuts], float), atol=1e-6)
