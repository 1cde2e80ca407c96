"""How long a large recording takes to read: PostgreSQL's own tests, and one with marks."""
import os
import pty
import statistics
import subprocess
import time
from pathlib import Path

import postgres
from measure import (CALLCAP, Command, Run, disk_usage, interleave, median_seconds, output_of,
                     print_table, reap, recorded, run_in, run_once, scratch_directory, size_text)
from programs import probe

VIEWS = ["tree", "flat", "callers", "source", "latency", "threads", "ranks", "marks", "stalls",
         "measures"]
FILTERED = ["--focus _bt_first", "--view callers --focus AllocSetAlloc", "--hide palloc"]


def report(recording: Path, options: str = "") -> Command:
    return Command([CALLCAP, "report", recording, *options.split()])


def forget(recording: Path) -> None:
    for file in recording.glob("*.summary"):
        file.unlink()


def browse(recording: Path) -> Run:
    """Until its first screen is drawn."""
    ours, its = pty.openpty()
    start = time.perf_counter()
    process = subprocess.Popen([CALLCAP, "browse", recording], stdin=its, stdout=its,
                               env={**os.environ, "TERM": "xterm"})
    os.close(its)
    screen = b""
    while b"q quit" not in screen:
        screen += os.read(ours, 65536)
    seconds = time.perf_counter() - start
    os.write(ours, b"q")
    usage = reap(process)
    os.close(ours)
    return Run(seconds, 0, usage.ru_maxrss * 1024, 0)


def print_runs(title: str, runs: dict[str, list[Run]], baseline: str) -> None:
    print_table(title, ["", "time", f"times the {baseline}", "memory"],
                [[name, f"{median_seconds(some):.2f} s",
                  f"{median_seconds(some) / median_seconds(runs[baseline]):.1f}",
                  size_text(int(statistics.median(run.peak_memory for run in some)))]
                 for name, some in runs.items()])


def read_postgres(rounds: int) -> None:
    postgres.prepare(["hooked"])
    run_once(postgres.variants("check", ["adaptive"])["adaptive"])
    with scratch_directory() as scratch:
        # A summary is kept only in one's own recording.
        recording = Path(scratch) / "recording"
        output_of(["cp", "-r", postgres.PLACE / "check-adaptive/recording", recording])
        size = disk_usage(recording)
        runs = {"first report": [run_once(report(recording))]}
        summary_size = disk_usage(recording) - size
        threads = output_of(report(recording, "--view threads --table --sort calls").words)
        busiest = threads.splitlines()[1].split("\t")[0]
        runs |= interleave({"default report": report(recording),
                            **{f"--view {view}": report(recording, f"--view {view}")
                               for view in VIEWS}}, rounds)
        runs["browse"] = [browse(recording) for _ in range(rounds)]
        for options in [f"--process {busiest}", *FILTERED]:
            runs[f"{options}, the first time"] = [run_once(report(recording, options))]
    print_runs(f"PostgreSQL's check: {size_text(size)}, summary {size_text(summary_size)}",
               runs, "default report")


def read_marks(rounds: int) -> None:
    with scratch_directory() as scratch:
        recording = Path(scratch) / "recording"
        run_in(recorded([probe("limits.c", "-O1").build(True), "marks", "100000"]), Path(scratch))
        commands = {"report": report(recording), "--view marks": report(recording, "--view marks")}
        first: dict[str, list[Run]] = {name: [] for name in commands}
        for name in list(commands) * min(rounds, 3):
            forget(recording)
            first[name].append(run_once(commands[name]))
        print_runs("111,110 paths that all run after each of ten marks, with no summary", first,
                   "report")
        print_runs("The same with one", interleave(commands, rounds), "report")


def run(rounds: int) -> None:
    read_postgres(rounds)
    read_marks(rounds)
