"""The measuring interfaces beside a pair of clock reads."""
import statistics
from pathlib import Path

from measure import Command, output_of, print_table, run_once, scratch_directory, size_text
from programs import probe


def run(rounds: int) -> None:
    program = probe("interfaces.cpp").build(True)
    rows = []
    for kind, title in [("incidents", "Msr_Start, Msr_Stop"), ("timer", "a scoped timer")]:
        with scratch_directory() as scratch:
            samples = [[float(output_of([program, what, threads, "500000"], Path(scratch)))
                        for what, threads in [("clock", "1"), (kind, "1"), (kind, "2")]]
                       for _ in range(rounds)]
        memory = [run_once(Command([program, kind, "1", str(times)])).peak_memory
                  for times in (10**6, 10**7)]
        rows.append([title, f"{statistics.median(one for _, one, _ in samples):.0f} ns",
                     f"{statistics.median(one / clock for clock, one, _ in samples):.2f}",
                     f"{statistics.median(two / one for _, one, two in samples):.2f}",
                     " and ".join(map(size_text, memory))])
    print_table("Measuring interfaces", ["", "cost", "against two clock_gettime",
                                         "two threads against one",
                                         "memory after 1 and 10 million"], rows)
