"""A whole simulated LinuxCNC with flank.hal, which a test works as its operator would."""

import io
import json
import shutil
from pathlib import Path

import numpy as np

import needs
from embedding.hal import INTEGRATION, Session, wait_until

PERIOD_S = 975e-6
SETTLING_PERIODS = 100


def start_linuxcnc(machine, *hal_files, **settings):
    """The command that starts it, with `settings` in place of those in machine.ini."""
    needs.program("linuxcnc")
    shutil.copytree(Path(__file__).with_name("machine"), machine.folder, dirs_exist_ok=True)
    shutil.copy(INTEGRATION / "flank.hal", machine.folder)
    machine.folder.chmod(0o777)
    ini = machine.folder / "machine.ini"
    lines = [line.partition(" = ") for line in ini.read_text().splitlines()]
    ini.write_text("".join(f"{key}{sign}{settings.get(key, old)}\n" for key, sign, old in lines))
    with (machine.folder / "probes.hal").open("a") as last:
        last.writelines(f"source {name}\n" for name in hal_files)
    return [*machine.sandbox, "linuxcnc", "-r", "machine.ini"]


class Operator(Session):
    def __init__(self, machine, *hal_files, **settings):
        super().__init__(start_linuxcnc(machine, *hal_files, **settings), machine.folder)

    def ask(self, expression):
        """Evaluated by screen.py."""
        self.process.stdin.write(expression + "\n")
        self.process.stdin.flush()
        while line := self.process.stdout.readline():
            if line.startswith("answer "):
                return json.loads(line.removeprefix("answer "))
        raise AssertionError(f"{expression}: {self.errors.read_text()}")

    def shell(self, command):
        return self.ask(f"subprocess.check_output({command!r}, shell=True, text=True, timeout=60)")

    def get(self, pin):
        return self.ask(f"hal.get_value({pin if '.' in pin else 'flank.0.' + pin!r})")

    def wait_for(self, expression):
        wait_until(lambda: self.ask(expression))

    def wait_periods(self, count):
        """By the machine's clock, which a busy computer holds up too."""
        goal = self.get("sampler.0.curr-depth") + count
        wait_until(lambda: self.get("sampler.0.curr-depth") >= goal)

    def signal(self, name, level):
        self.shell(f"halcmd sets {name} {level}")
        self.wait_periods(2)

    def press(self, button):
        for level in (1, 0):
            self.signal(f"flank-{button}", level)

    def do(self, *commands):
        for command in commands:
            self.ask(f"command.{command}")

    def finish(self):
        self.wait_for("status.interp_state == INTERP_IDLE and status.state == RCS_DONE")

    def mdi(self, *lines):
        self.do("mode(MODE_MDI)", *(f"mdi({line!r})" for line in lines))

    def run(self, *lines):
        (self.folder / "part.ngc").write_text("\n".join([*lines, "M2", ""]))
        self.do("mode(MODE_AUTO)", "program_open('part.ngc')", "auto(AUTO_RUN, 0)")

    def call(self, *lines):
        """As a subroutine, from MDI."""
        name = f"macro{len(list(self.folder.glob('macro*')))}"
        text = "\n".join([f"o<{name}> sub", *lines, f"o<{name}> endsub", "M2", ""])
        (self.folder / f"{name}.ngc").write_text(text)
        self.mdi(f"o<{name}> call")

    def ask_for_tool(self, number):
        self.mdi(f"T{number} M6")
        wait_until(lambda: self.get("tool-change"))

    def confirm_tool(self):
        self.signal("confirmed", 1)
        wait_until(lambda: not self.get("tool-change"))
        self.signal("confirmed", 0)

    def change_tool(self, number):
        if self.get("tool-number") != number:
            self.ask_for_tool(number)
            self.confirm_tool()
            self.finish()

    def fault_when(self, signal):
        """A sensor fault in the first feed move in which `signal`, of probes.hal, is true."""
        self.shell(f"halcmd net {signal} fault.sel")

    def mend_sensor(self):
        self.shell("halcmd unlinkp fault.sel; halcmd setp fault.sel 0")
        self.press("stream-break")
        self.shell("halstreamer idle")
        self.wait_periods(2)

    def acquire(self, file):
        goal = self.get("frames") + len((self.folder / file).read_text().splitlines())
        self.shell(f"halstreamer {file}")
        wait_until(lambda: self.get("frames") == goal)

    def path(self):
        """x, z, feed-inhibit and actual-feed in each period since this was last asked."""
        self.wait_periods(2)
        text = self.shell("halsampler -n $(halcmd getp sampler.0.curr-depth)")
        table = np.loadtxt(io.StringIO(text.removeprefix("overrun\n")), ndmin=2)
        return np.rec.fromarrays(table.T, names=["x", "z", "inhibited", "feed"])

    def position(self):
        return self.get("joint.0.motor-pos-cmd"), self.get("joint.1.motor-pos-cmd")

    def stands(self):
        before = self.position()
        self.wait_periods(SETTLING_PERIODS)
        return self.position() == before

    def stopped_at(self):
        wait_until(lambda: self.get("feed-inhibit"))
        wait_until(self.stands)
        return self.position()

    def messages(self):
        return self.ask("[text for _, text in iter(errors.poll, None)]")

    def next_message(self):
        self.wait_for("(message := errors.poll())")
        return self.ask("message[1]").strip()

    def reset(self):
        """Switched on, at the origin, with the spindle turning and nothing latched."""
        self.do("state(STATE_ESTOP_RESET)", "state(STATE_ON)", "abort()")
        self.finish()
        self.mend_sensor()
        self.press("acknowledge")
        self.mdi("M48", "M53 P1", "M52 P0", "G17 G21 G90 G94 G98 G0 X0 Z0 M3 S600")
        self.finish()
        self.path()
        self.messages()
