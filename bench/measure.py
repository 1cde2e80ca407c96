"""Times commands side by side and prints tables."""
import ctypes
import json
import os
import random
import re
import resource
import shutil
import statistics
import subprocess
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Iterable, Mapping, Sequence, Union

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
    processor_seconds: float  # With its descendants'.


def disk_usage(directory: Path) -> int:
    return sum(path.lstat().st_blocks * 512 for path in directory.rglob("*") if path.is_file())


def output_of(words: Words, directory: Path = WORK) -> str:
    return subprocess.run(words, cwd=directory, check=True, text=True, errors="replace",
                          stdout=subprocess.PIPE, stderr=subprocess.DEVNULL).stdout


def scratch_directory() -> "tempfile.TemporaryDirectory[str]":
    WORK.mkdir(parents=True, exist_ok=True)
    return tempfile.TemporaryDirectory(dir=WORK)


def reap(process: "subprocess.Popen[bytes]") -> resource.struct_rusage:
    usage: resource.struct_rusage
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return usage


def processor_seconds_of_descendants() -> float:
    """Of those that have ended. A server that its starter never waits for becomes our child."""
    set_child_subreaper = 36
    ctypes.CDLL(None).prctl(set_child_subreaper, 1, 0, 0, 0)
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0] != 0:
            pass
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run_in(command: Command, directory: Path) -> Run:
    environment = {**os.environ, **command.environment}
    earlier = processor_seconds_of_descendants()
    start = time.perf_counter()
    process = subprocess.Popen(command.words, cwd=directory, env=environment,
                               stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    usage = reap(process)
    seconds = time.perf_counter() - start
    return Run(seconds, disk_usage(directory), usage.ru_maxrss * 1024,
               processor_seconds_of_descendants() - earlier)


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
class Figure:
    """The median over the rounds, and half the range of their middle half if there are several."""
    median: float
    spread: float | None

    def __str__(self) -> str:
        return f"{self.median:.2f}" + ("" if self.spread is None else f" ±{self.spread:.2f}")


def middle_of(values: Iterable[float]) -> Figure:
    ordered = sorted(values)
    quarter = len(ordered) // 4
    spread = (ordered[-1 - quarter] - ordered[quarter]) / 2
    return Figure(statistics.median(ordered), spread if len(ordered) > 1 else None)


def ratio(runs: Sequence[Run], baseline: Sequence[Run]) -> Figure:
    return middle_of(run.seconds / base.seconds for run, base in zip(runs, baseline))


def added_seconds(runs: Sequence[Run], baseline: Sequence[Run]) -> list[float]:
    return [run.seconds - base.seconds for run, base in zip(runs, baseline)]


def median_seconds(runs: Iterable[Run]) -> float:
    return statistics.median(run.seconds for run in runs)


def mean_of(ratios: Iterable[Figure]) -> float:
    return statistics.geometric_mean(one.median for one in ratios)


def recorded(program: Words, *options: str) -> Command:
    return Command([CALLCAP, "record", "-o", "recording", *options, "--", *program])


def model_of(recorder: Command, *filters: str) -> Any:
    """Runs a command from `recorded`, and gives the JSON export of its recording."""
    with scratch_directory() as scratch:
        run_in(recorder, Path(scratch))
        return json.loads(output_of([CALLCAP, "export", "recording", "--format", "json", *filters],
                                    Path(scratch)))


def reported_slowdown(recording: Path) -> str:
    """What the report's share of time for the hooks amounts to."""
    report = output_of([CALLCAP, "report", recording, "--width", "200"])
    shares = re.findall(r"hooks about ([\d. to]+)%", report)[0].split(" to ")
    ends = [f"{100 / (100 - float(share)):.2f}" for share in shares if float(share) < 99]
    return "-".join(ends) + ("" if len(ends) == len(shares) else " or more")


def calls_made_by(program: Words) -> int:
    threads = model_of(recorded(program, "--mode", "counts"))["threads"]
    return sum(thread["calls"] for thread in threads)


def capped(words: Words) -> Command:
    """For peers that log every call: at most 20 seconds, and 1 GB in a file."""
    return Command(["sh", "-c", 'ulimit -f 2000000; exec timeout -k 1 20 "$@"', "sh", *words])


def require(program: str) -> None:
    if shutil.which(program) is None:
        raise SystemExit(f"{program} is missing; run scripts/install-packages bench")


def size_text(count: float) -> str:
    for unit, size in (("GB", 1e9), ("MB", 1e6)):
        if count >= 0.9995 * size:
            return f"{count / size:.3g} {unit}"
    return f"{count / 1e3:.3g} kB" if count else "0"


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """As Markdown that also lines up in a terminal."""
    lines = [header, *rows]
    widths = [max(3, *(len(line[column]) for line in lines)) for column in range(len(header))]
    lines.insert(1, ["-" * width for width in widths])
    print(f"\n{title}\n")
    for line in lines:
        print("|", " | ".join(cell.ljust(width) for cell, width in zip(line, widths)), "|",
              flush=True)
