"""What kernel samples cost, and what it costs to do without `record`, as `shared-core` measures."""
from typing import Iterator

import cpython
import postgres
from accuracy import ways_to_record
from debian_programs import real_programs
from measure import WORK, Command, Words, middle_of, print_table
from programs import LONGER
from shared_core import processor_seconds


def subjects() -> Iterator[tuple[str, Words, Words]]:
    """Each with its plain and its hooked command."""
    for program in real_programs():
        scale = LONGER * program.scale
        yield program.name, program.command(False, scale=scale), program.command(True, scale=scale)
    for load in ("CPython, long", "CPython, library"):
        yield load, cpython.work(cpython.plain(), load), cpython.work(cpython.hooked(), load)


def run(rounds: int) -> None:
    rows = []
    for name, plain, hooked in subjects():
        ways = ways_to_record(hooked) | {"plain": Command(plain)}
        commands = {way: Command(postgres.afresh(WORK / way, command.words, ()).words,
                                 command.environment)
                    for way, command in ways.items()}
        runs = [processor_seconds(commands) for _ in range(rounds)]
        points = [middle_of(100 * (run[way] - run[base]) / run["plain"] for run in runs)
                  for way, base in (("record", "no kernel samples"), ("without record", "record"))]
        rows.append([name, str(middle_of(run["record"] / run["plain"] for run in runs)),
                     *map(str, points)])
    print_table("Processor time on a shared core, the profiler's own included",
                ["", "record", "points for kernel samples", "points more without record"], rows)
