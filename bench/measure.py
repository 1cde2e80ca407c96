"""Times commands side by side and prints tables."""
import os
import random
import shutil
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Iterable, Mapping, Sequence, Union

ROOT = Path(__file__).resolve().parent.parent
CALLCAP = ROOT / "build/bin/callcap"
WORK = ROOT / "build/bench"

Words = Sequence[Union[str, Path]]


@dataclass
class Command:
    words: Words
    environment: Mapping[str, str] = field(default_factory=dict)


@dataclass
class Run:
    seconds: float
    bytes_written: int
    peak_memory: int


def disk_usage(directory: Path) -> int:
    return sum(path.lstat().st_blocks * 512 for path in directory.rglob("*") if path.is_file())


def output_of(words: Words, directory: Path = WORK) -> str:
    return subprocess.run(words, cwd=directory, check=True, text=True, errors="replace",
                          stdout=subprocess.PIPE, stderr=subprocess.DEVNULL).stdout


def scratch_directory() -> "tempfile.TemporaryDirectory[str]":
    WORK.mkdir(parents=True, exist_ok=True)
    return tempfile.TemporaryDirectory(dir=WORK)


def run_in(command: Command, directory: Path) -> Run:
    environment = {**os.environ, **command.environment}
    start = time.perf_counter()
    process = subprocess.Popen(command.words, cwd=directory, env=environment,
                               stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        raise subprocess.CalledProcessError(process.returncode, command.words)
    return Run(seconds, disk_usage(directory), usage.ru_maxrss * 1024)


def run_once(command: Command) -> Run:
    """Runs it in an empty directory, and deletes what it wrote."""
    with scratch_directory() as directory:
        return run_in(command, Path(directory))


def interleave(commands: Mapping[str, Command], rounds: int) -> dict[str, list[Run]]:
    """A machine's speed drifts, so each round runs every command once, in a new order."""
    runs: dict[str, list[Run]] = {name: [] for name in commands}
    order = random.Random(1)
    for _ in range(rounds):
        for name in order.sample(list(commands), len(commands)):
            runs[name].append(run_once(commands[name]))
    return runs


@dataclass
class Ratio:
    """The median of the rounds' ratios, and half the range of their middle half."""
    median: float
    spread: float

    def __str__(self) -> str:
        return f"{self.median:.2f} ±{self.spread:.2f}"


def ratio(runs: Sequence[Run], baseline: Sequence[Run]) -> Ratio:
    ratios = sorted(run.seconds / base.seconds for run, base in zip(runs, baseline))
    quarter = len(ratios) // 4
    return Ratio(statistics.median(ratios), (ratios[-1 - quarter] - ratios[quarter]) / 2)


def median_seconds(runs: Iterable[Run]) -> float:
    return statistics.median(run.seconds for run in runs)


def mean_of(ratios: Iterable[Ratio]) -> float:
    return statistics.geometric_mean(one.median for one in ratios)


def recorded(program: Words, *options: str) -> Command:
    return Command([CALLCAP, "record", "-o", "recording", *options, "--", *program])


def capped(words: Words) -> Command:
    """For peers that log every call: at most 20 seconds, and 1 GB in a file."""
    return Command(["sh", "-c", 'ulimit -f 2000000; exec timeout -k 1 20 "$@"', "sh", *words])


def require(program: str) -> None:
    if shutil.which(program) is None:
        raise SystemExit(f"{program} is missing; run scripts/install-packages bench")


def size_text(count: float) -> str:
    return f"{count / 1e6:.3g} MB" if count >= 1e6 else f"{count / 1e3:.3g} kB" if count else "0"


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """As Markdown that also lines up in a terminal."""
    lines = [header, *rows]
    widths = [max(3, *(len(line[column]) for line in lines)) for column in range(len(header))]
    lines.insert(1, ["-" * width for width in widths])
    print(f"\n{title}\n")
    for line in lines:
        print("|", " | ".join(cell.ljust(width) for cell, width in zip(line, widths)), "|",
              flush=True)
