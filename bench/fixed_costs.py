"""What one call costs, on one thread and on two, and what a process and a run cost to start."""
from dataclasses import replace

from measure import (Command, Words, added_seconds, calls_made_by, interleave, middle_of,
                     print_table, recorded)
from overhead import modes
from programs import CALLS, Program, probe

START_UPS_PER_ROUND = 10


def ns_per_call(program: Program, flags: list[str], rounds: int) -> list[str]:
    commands = modes(program, *flags)
    del commands["exact"]
    runs = interleave(commands, rounds)
    calls = calls_made_by(commands["counts"].words) / program.threads
    return [str(middle_of(1e9 * seconds / calls
                          for seconds in added_seconds(runs[mode], runs["plain"])))
            for mode in ("counts", "adaptive")]


def start_up(rounds: int) -> None:
    # With no argument it does nothing.
    hooked: Words = [probe("clock_reads.c").build(True)]
    runs = interleave({"plain": Command([probe("clock_reads.c").build(False)]),
                       **{f"a process, in mode {mode}": Command(hooked, {"CALLCAP_MODE": mode})
                          for mode in ("never", "counts", "exact")},
                       "a run under record": recorded(hooked)}, START_UPS_PER_ROUND * rounds)
    plain = runs.pop("plain")
    print_table("Milliseconds added to a program that does nothing", ["", "ms"],
                [[name, str(middle_of(1e3 * one for one in added_seconds(runs[name], plain)))]
                 for name in runs])


def run(rounds: int) -> None:
    one = probe("busy_threads.c")
    two = replace(one, scale=2, threads=2)  # Its argument is the number of threads.
    print_table("Nanoseconds added to a call", ["", "counts", "adaptive"],
                [["calls", *ns_per_call(CALLS, [], rounds)],
                 ["calls, i386", *ns_per_call(CALLS, ["-m32"], rounds)],
                 ["one busy thread", *ns_per_call(one, [], rounds)],
                 ["each of two", *ns_per_call(two, [], rounds)]])
    start_up(rounds)
