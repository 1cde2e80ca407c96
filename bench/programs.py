"""The programs that the benchmarks run, and their builds."""
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Callable

from measure import CALLCAP, ROOT, WORK, Words

DUKTAPE = Path("/usr/share/duktape")
PLUGIN = ROOT / "build/lib/callcap/callcap-pass.so"
LINES = "--callcap-lines"
STANDBY = "--callcap-standby"
XRAY = ("-fxray-instrument", "-fxray-instruction-threshold=1")
LONGER = 6  # Times a program's scale, for a plain run of over a second.


@dataclass(frozen=True)
class Program:
    name: str
    sources: tuple[Path, ...]
    scale: int = 1  # Makes a plain run take a few tenths of a second.
    flags: tuple[str, ...] = ()
    arguments: Callable[[int], Words] = lambda scale: [str(scale)]
    threads: int = 1

    def compile_command(self, hooked: bool, output: Path, *flags: str,
                        tool: Path = CALLCAP) -> Words:
        is_c = self.sources[0].suffix == ".c"
        plain: Words = ["clang-19" if is_c else "clang++-19"]
        compiler: Words = [tool, "cc" if is_c else "c++"] if hooked else plain
        return [*compiler, "-O2", "-w", *flags, *self.sources, *self.flags, "-lm", "-o", output]

    def build(self, hooked: bool, *flags: str, tool: Path = CALLCAP) -> Path:
        kind = "plain" if not hooked else "hooked" if tool == CALLCAP else tool.parent.parent.name
        binary = WORK / "-".join([self.name, kind, *flags])
        command = self.compile_command(hooked, binary, *flags, tool=tool)
        stamp = Path(f"{binary}.inputs")
        files = [*self.sources, *sorted(ROOT.glob("bench/*/*.h")), *[PLUGIN] * (kind == "hooked")]
        inputs = repr((command, [file.stat().st_mtime for file in files]))
        if not (binary.exists() and stamp.exists() and stamp.read_text() == inputs):
            WORK.mkdir(parents=True, exist_ok=True)
            subprocess.run(command, check=True)
            stamp.write_text(inputs)
        return binary

    def command(self, hooked: bool, *flags: str, scale: int = 0) -> Words:
        return [self.build(hooked, *flags), *self.arguments(scale or self.scale)]


def workload(file: str, scale: int, *more_sources: Path, flags: tuple[str, ...] = ()) -> Program:
    source = ROOT / "bench/workloads" / file
    return Program(source.stem, (source, *more_sources), scale, flags)


def probe(file: str, *flags: str) -> Program:
    """A program written to measure one thing."""
    source = ROOT / "bench/programs" / file
    return Program(source.stem, (source,), flags=flags)


JSON = workload("json.cpp", 5)
REGEX = workload("regex.cpp", 5)
IMAGE = workload("image.c", 3)
JS = workload("js.c", 5, DUKTAPE / "duktape.c", flags=(f"-I{DUKTAPE}",))
CALLS = workload("calls.c", 20)
WORKLOADS = [JSON, REGEX, IMAGE, JS]
