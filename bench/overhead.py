"""Each mode beside the plain build, on short runs and on i386."""
from collections import defaultdict

from debian_programs import real_programs
from measure import (Command, Figure, Run, Words, calls_made_by, capped, interleave, mean_of,
                     median_seconds, print_table, ratio, recorded, require, run_once)
from programs import CALLS, Program, probe

# A tracer can write gigabytes for each second of a program's plain run.
LONGEST_TRACED_SECONDS = 0.1
# With x87 arithmetic, even the plain build of js crashes.
I386 = ("-m32", "-msse2")

Slowdowns = dict[str, dict[str, Figure]]  # By variant, then by program.


def modes(program: Program, *flags: str, scale: int = 0) -> dict[str, Command]:
    hooked = program.command(True, *flags, scale=scale)
    return {
        "plain": Command(program.command(False, *flags, scale=scale)),
        "adaptive": recorded(hooked),
        **{mode: Command(hooked, {"CALLCAP_MODE": mode}) for mode in ("counts", "exact")},
    }


def idle_modes(program: Program, scale: int = 0) -> dict[str, Command]:
    hooked = program.command(True, scale=scale)
    return {"never": Command(hooked, {"CALLCAP_MODE": "never"}),
            "waiting": Command(hooked, {"CALLCAP_START": "wait"})}


def under_perf(words: Words) -> Command:
    return Command(["perf", "record", "-g", "--no-buildid", "--no-bpf-event", *words])


def compare_short_runs(program: Program, rounds: int) -> dict[str, list[Run]]:
    reads = 2 * calls_made_by(program.command(True)) // program.threads
    clock = Command(probe("clock_reads.c").command(False, scale=reads))
    runs = interleave(modes(program) | {"clock reads": clock}, rounds)
    # The clock reads stand for a program with only those.
    for run, plain in zip(runs["clock reads"], runs["plain"]):
        run.seconds += plain.seconds
    return runs


def trace(program: Program, rounds: int) -> dict[str, list[Run]]:
    """Empty if the program's shortest run is too long to trace."""
    plain = Command(program.command(False, scale=1))
    if max(run_once(plain).seconds for _ in range(3)) >= LONGEST_TRACED_SECONDS:
        return {}
    traced = capped(["uftrace", "record", "--no-libcall", *program.command(False, "-pg", scale=1)])
    return interleave({"plain": plain, "uftrace": traced}, min(rounds, 3))


def add_slowdowns(program: Program, runs: dict[str, list[Run]], slowdowns: Slowdowns,
                  plain_times: dict[str, float]) -> None:
    plain_times[program.name] = median_seconds(runs["plain"])
    for variant in runs:
        if variant != "plain":
            slowdowns[variant][program.name] = ratio(runs[variant], runs["plain"])


def print_slowdowns(title: str, slowdowns: Slowdowns, plain_times: dict[str, float]) -> None:
    print_table(
        f"{title} (the mean is geometric, and leaves out calls)", ["", "mean", *plain_times],
        [["plain", "", *(f"{seconds:.2f} s" for seconds in plain_times.values())],
         *([variant, f"{mean_of(row[name] for name in row if name != CALLS.name):.2f}",
            *(str(row.get(name, "-")) for name in plain_times)]
           for variant, row in slowdowns.items())])


def run_short(rounds: int) -> None:
    require("uftrace")
    slowdowns: Slowdowns = defaultdict(dict)
    plain_times: dict[str, float] = {}
    for program in [*real_programs(), CALLS]:
        add_slowdowns(program, compare_short_runs(program, rounds), slowdowns, plain_times)
        if traced := trace(program, rounds):
            slowdowns["uftrace, scale 1"][program.name] = ratio(traced["uftrace"], traced["plain"])
    print_slowdowns("Slowdown of short runs", slowdowns, plain_times)


def run_on_i386(rounds: int) -> None:
    slowdowns: Slowdowns = defaultdict(dict)
    plain_times: dict[str, float] = {}
    for program in [*real_programs(), CALLS]:
        add_slowdowns(program, interleave(modes(program, *I386), rounds), slowdowns, plain_times)
    print_slowdowns("Slowdown against the plain -O2 -m32 -msse2 build", slowdowns, plain_times)
