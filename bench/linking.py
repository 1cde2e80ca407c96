"""Other ways to build with callcap beside the wrappers, by processor time on a shared core."""
import os
import subprocess
from pathlib import Path

from debian_programs import sqlite, yaml
from measure import CALLCAP, ROOT, WORK, Command, Words, middle_of, output_of, print_table
from programs import JS, LONGER, Program
from shared_core import processor_seconds

PREFIX = WORK / "installed"


def flags_from_pkg_config() -> list[str]:
    output_of(["cmake", "--install", ROOT / "build", "--prefix", PREFIX])
    os.environ["PKG_CONFIG_PATH"] = str(PREFIX / "lib/pkgconfig")
    return output_of(["pkg-config", "--cflags", "--libs", "callcap"]).split()


def build_with(program: Program, name: str, flags: Words) -> Path:
    binary = WORK / f"{program.name}-{name}"
    subprocess.run([*program.compile_command(False, binary), *flags], check=True)
    return binary


def build_as_library(program: Program, hooked: bool) -> Path:
    """All of it goes into the library, main too."""
    library = program.build(hooked, "-fPIC", "-shared")
    binary = library.with_name(library.name + "-host")
    subprocess.run(["clang++-19", library, "-o", binary], check=True)
    return binary


def run(rounds: int) -> None:
    own_flags = [flag for option in ("--compile", "--link")
                 for flag in output_of([CALLCAP, "flags", option]).split()]
    rows = []
    for program in (JS, sqlite(), yaml()):
        builds = {"plain": program.build(False), "wrapper": program.build(True),
                  "pkg-config": build_with(program, "pkg-config", flags_from_pkg_config()),
                  "flags": build_with(program, "flags", own_flags),
                  "plain library": build_as_library(program, False),
                  "library": build_as_library(program, True)}
        commands = {name: Command([binary, *program.arguments(LONGER * program.scale // 2)],
                                  {"CALLCAP_MODE": "counts"}) for name, binary in builds.items()}
        runs = [processor_seconds(commands) for _ in range(rounds)]
        rows.append([program.name, *(
            str(middle_of(run[name] / run["plain library" if name == "library" else "plain"]
                          for run in runs))
            for name in ("wrapper", "pkg-config", "flags", "library"))])
    print_table("Mode counts, against the plain build of the same kind",
                ["", "wrapper", "pkg-config", "callcap flags", "shared library"], rows)
