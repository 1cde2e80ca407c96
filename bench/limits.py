"""How cost grows: each limit at its stated size and at a tenth of it."""
from pathlib import Path

from measure import (CALLCAP, ROOT, Command, output_of, print_table, recorded, run_in, run_once,
                     scratch_directory, size_text)
from programs import probe

# The argument of limits.c, its meaning, and the full size.
SHAPES = [("calls", "calls on fixed paths", 10**9), ("paths", "distinct paths", 10**6),
          ("callees", "callees of one function, 20 million calls", 10**4),
          ("depth", "nested calls, 20 million calls", 10**5), ("live", "live threads", 10**3),
          ("short", "short threads", 10**5), ("forks", "forked children", 20_000),
          ("tangle", "calls among six functions, 12 deep", 10**8)]

READERS = ["report --all", "report --table", "export --format speedscope"]


def measure_shape(shape: str, size: int) -> list[str]:
    with scratch_directory() as scratch:
        place = Path(scratch)
        program = run_in(recorded([probe("limits.c", "-O1").build(True), shape, str(size)]), place)
        report = run_in(Command([CALLCAP, "report", "recording"]), place)
        lost = "ran low" in output_of([CALLCAP, "report", "recording"], place)
    plain = run_once(Command([probe("limits.c", "-O1").build(False), shape, str(size)]))
    return [f"{size:,}", f"{plain.seconds:.2f} s", f"{program.seconds:.2f} s",
            size_text(program.bytes_written) + (" (budget spent)" if lost else ""),
            f"{report.seconds:.2f} s", size_text(report.peak_memory)]


def measure_readers(shape: str, size: int) -> list[str]:
    with scratch_directory() as scratch:
        place = Path(scratch)
        run_in(recorded([probe("limits.c", "-O1").build(True), shape, str(size)]), place)
        runs = [run_in(Command([CALLCAP, *reader.split(), "recording"]), place)
                for reader in READERS]
    return [f"{size:,}", *(f"{run.seconds:.2f} s, {size_text(run.peak_memory)}" for run in runs)]


def page_seconds(paths: int) -> str:
    with scratch_directory() as scratch:
        place = Path(scratch)
        run_in(recorded([probe("limits.c", "-O1").build(True), "paths", str(paths)]), place)
        output_of([CALLCAP, "html", "recording"], place)
        return output_of(["node", ROOT / "bench/open_page.js", "callcap.html"], place).strip()


def run(_rounds: int) -> None:
    print_table("Limits, in mode adaptive",
                ["", "size", "plain", "recorded", "disk", "report", "its memory"],
                [[title, *measure_shape(shape, size)]
                 for shape, title, full in SHAPES for size in (full // 10, full)])
    print_table("Commands that leave nothing out", ["", "size", *READERS],
                [[title, *measure_readers(shape, size)]
                 for shape, title, full in (("paths", "paths", 10**6), ("chain", "depth", 10**4))
                 for size in (full // 10, full)])
    print_table("The HTML page in Chromium", ["paths", "until it is drawn"],
                [[f"{paths:,}", page_seconds(paths)] for paths in (10**4, 10**5)])
