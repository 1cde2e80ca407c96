"""The verdicts of `work > +10%` on edits to real programs, beside those of callgrind's count."""
import re
import shutil
import statistics
import subprocess
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, TypeVar

import edits
from debian_programs import bzip2, source_of
from measure import CALLCAP, ROOT, WORK, Command, Words, output_of, print_table, require
from programs import LINES
from shared_core import processor_seconds

PLACE = WORK / "gate"
LIMIT = 0.10
SLOWER = 0.20  # From here on an edit is a regression.
HARMLESS = 0.05
VERDICTS = ["pass", "fail", "refused"]
MODES = ["counts", "adaptive"]
# callgrind counts each byte of `rep movsb` as an instruction, and takes minutes for that.
WITHOUT_REP = ":".join(f"glibc.cpu.x86_rep_{kind}_threshold=0x7fffffff"
                       for kind in ("movsb", "stosb"))
MAKEFILE = """
objects := $(patsubst %,$(KIND)/%.o,$(wildcard *.c *.cpp))
$(KIND)/program: $(objects); $(COMPILER) $^ -lm -o $@
$(KIND)/%.o: %; mkdir -p $(KIND) && $(COMPILER) -O2 -w -MMD $(FLAGS) -c $< -o $@
-include $(objects:.o=.d)
"""

Result = TypeVar("Result")


@dataclass
class Subject:
    name: str
    files: list[Path]
    flags: str
    arguments: Words
    edits: list[edits.Edit]

    def build(self, directory: Path) -> None:
        is_c = not any(directory.glob("*.cpp"))
        for kind, compiler in (("plain", "clang-19" if is_c else "clang++-19"),
                               ("hooked", f"{CALLCAP} {'cc' if is_c else 'c++'} {LINES}")):
            subprocess.run(["make", "-s", "-j2", f"KIND={kind}", f"COMPILER={compiler}",
                            f"FLAGS={self.flags}"], cwd=directory, check=True)

    def command(self, directory: Path, kind: str) -> Words:
        return [directory / kind / "program", *self.arguments]


def subjects() -> list[Subject]:
    lua, yaml, compressor = source_of("lua5.4") / "src", source_of("yaml-cpp"), bzip2()
    (lua / "lua5.4-deb-multiarch.h").write_text('#define DEB_HOST_MULTIARCH "any"\n')
    workloads = ROOT / "bench/workloads"
    return [Subject("Lua", [file for file in lua.glob("*.[ch]") if file.name != "luac.c"],
                    "-DLUA_USE_POSIX '-Dluai_makeseed(L)=0' '-Dl_randomizePivot()=0'",
                    [workloads / "inventory.lua", "10"], edits.LUA),
            Subject("yaml-cpp", [*(yaml / "src").glob("*.*"), workloads / "yaml.cpp"],
                    f"-I{yaml / 'include'}", ["4"], edits.YAML),
            Subject("bzip2", [*compressor.sources, *source_of("bzip2").glob("*.h")], "",
                    compressor.arguments(3), edits.BZIP2)]


def timed(work: Callable[[], Result]) -> tuple[Result, float]:
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def apply(edit: edits.Edit, directory: Path) -> None:
    for glob, pattern, successor in edit.changes:
        matches = 0
        for file in directory.glob(glob):
            text, count = re.subn(pattern, successor, file.read_text(encoding="latin-1"))
            if count:
                file.write_text(text, encoding="latin-1")
            matches += count
        if not matches:
            raise SystemExit(f"'{edit.name}' no longer fits the source: {pattern}")


def count_instructions(subject: Subject, directory: Path) -> int:
    output_of(["env", f"GLIBC_TUNABLES={WITHOUT_REP}", "valgrind", "--tool=callgrind",
               "--callgrind-out-file=callgrind", *subject.command(directory, "plain")], directory)
    return int(re.findall(r"summary: (\d+)", (directory / "callgrind").read_text())[0])


def record(subject: Subject, directory: Path, mode: str) -> Path:
    shutil.rmtree(directory / mode, ignore_errors=True)
    output_of([CALLCAP, "record", "-o", mode, "--mode", mode, "--",
               *subject.command(directory, "hooked")], directory)
    return directory / mode


def judge(old: Path, new: Path) -> tuple[str, str]:
    """The verdict, and the change in work."""
    said = subprocess.run([CALLCAP, "diff", old, new, "--width", "999", "--fail-on",
                           f"work > +{LIMIT:.0%}"], capture_output=True, text=True, check=False)
    new.with_suffix(".txt").write_text(said.stdout + said.stderr)
    return VERDICTS[said.returncode], re.findall(r"work [^(]*\((.*?)\)", said.stdout)[0]


def slowdown(subject: Subject, old: Path, new: Path, rounds: int) -> float:
    commands = {name: Command(subject.command(side, "plain"))
                for name, side in (("old", old), ("new", new))}
    runs = [processor_seconds(commands) for _ in range(rounds)]
    return statistics.median(run["new"] / run["old"] for run in runs) - 1


def try_edit(subject: Subject, edit: edits.Edit, base: Path, base_instructions: int, rounds: int,
             outcomes: Counter[tuple[str, str, str]]) -> list[str]:
    directory = base.with_name(f"{subject.name}-{subject.edits.index(edit)}")
    shutil.copytree(base, directory)
    apply(edit, directory)
    subject.build(directory)
    slower = slowdown(subject, base, directory, rounds)
    instructions, seconds = timed(lambda: count_instructions(subject, directory))
    more = instructions / base_instructions - 1
    label = ("regression" if slower >= SLOWER else
             "harmless" if more < HARMLESS and slower < LIMIT else "neither")
    verdicts = {"callgrind": (VERDICTS[more > LIMIT], seconds)}
    for mode in MODES:
        (verdict, work), seconds = timed(
            lambda: judge(base / mode, record(subject, directory, mode)))
        verdicts[mode] = verdict, seconds
    outcomes.update((judged_by, label, verdict) for judged_by, (verdict, _) in verdicts.items())
    return [subject.name, edit.name, f"{slower:+.0%}", f"{more:+.0%}", work, label,
            *(f"{verdict} in {seconds:.1f} s" for verdict, seconds in verdicts.values())]


def run(rounds: int) -> None:
    require("valgrind")
    shutil.rmtree(PLACE, ignore_errors=True)
    rows = []
    outcomes: Counter[tuple[str, str, str]] = Counter()
    for subject in subjects():
        base = PLACE / subject.name
        base.mkdir(parents=True)
        for file in subject.files:
            shutil.copy(file, base)
        (base / "Makefile").write_text(MAKEFILE)
        subject.build(base)
        for mode in MODES:
            record(subject, base, mode)
        instructions = count_instructions(subject, base)
        for edit in subject.edits:
            rows.append(try_edit(subject, edit, base, instructions, min(rounds, 5), outcomes))
            print(*rows[-1], sep=" | ", flush=True)
    print_table(f"Edits, with the change on the plain build and in work (details are in {PLACE})",
                ["", "edit", "time", "instructions", "work", "label", "callgrind", *MODES], rows)
    columns = [(label, verdict) for label in ("regression", "harmless", "neither")
               for verdict in VERDICTS]
    print_table("Verdicts", ["", *map(": ".join, columns)],
                [[by, *(str(outcomes[by, label, verdict]) for label, verdict in columns)]
                 for by in ("callgrind", *MODES)])
