"""This checkout beside the latest release, by the method of `shared-core`."""
import subprocess
from pathlib import Path

import postgres
from debian_programs import real_programs
from measure import CALLCAP, ROOT, Command, Words, middle_of, print_table
from programs import LONGER
from shared_core import processor_seconds

RELEASE = "1b2629789e5538960d1595096c0c845cbbd42e12"
PREFIX = postgres.PLACE / f"release-{RELEASE[:7]}"
RELEASED = PREFIX / "bin/callcap"


def install_release() -> None:
    if RELEASED.exists():
        return
    script = ('mkdir -p "$1" && git archive "$0" | tar -x -C "$1" && "$1/scripts/build" && '
              'cmake --install "$1/build" --prefix "$2"')
    subprocess.run(["sh", "-c", script, RELEASE, f"{PREFIX}-source", PREFIX], cwd=ROOT, check=True,
                   stdout=subprocess.DEVNULL)


def compare(name: str, mode: str, commands: dict[str, Command], rounds: int) -> list[str]:
    runs = [processor_seconds(commands) for _ in range(rounds)]
    slowdowns = [middle_of(run[build] / run["plain"] for run in runs)
                 for build in ("release", "now")]
    points = middle_of(100 * (run["now"] - run["release"]) / run["plain"] for run in runs)
    return [name, mode, *map(str, slowdowns), str(points)]


def recording(tool: Path, name: str, mode: str, words: Words) -> Words:
    return [tool, "record", "-o", name, "--mode", mode, "--", *words]


def run(rounds: int) -> None:
    postgres.prepare(["plain", "hooked"])
    install_release()
    postgres.build("release", f"{RELEASED}-cc", RELEASED)
    rows = []
    for mode in ("counts", "adaptive"):
        for program in real_programs():
            arguments = program.arguments(LONGER * program.scale)
            commands = {name: Command(recording(tool, name, mode,
                                                [program.build(True, tool=tool), *arguments]))
                        for name, tool in (("release", RELEASED), ("now", CALLCAP))}
            commands["plain"] = Command([program.build(False), *arguments])
            rows.append(compare(program.name, mode, commands, rounds))
        for step in ("oltp", "initdb"):
            commands = {name: postgres.afresh(f"{step}-{name}", recording(
                tool, "recording", mode, postgres.work(step, build)))
                for name, tool, build in (("release", RELEASED, "release"),
                                          ("now", postgres.CALLCAP, "hooked"))}
            commands["plain"] = postgres.afresh(f"{step}-plain", postgres.work(step, "plain"))
            rows.append(compare(step, mode, commands, rounds))
    print_table("Processor time on a shared core, against the plain build",
                ["", "mode", RELEASE[:7], "now", "points lost"], rows)
