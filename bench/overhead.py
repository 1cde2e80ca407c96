"""Slowdown and bytes written: each mode beside the plain build and other profilers."""
from measure import (Command, Ratio, Run, capped, interleave, mean_of, median_seconds,
                     print_table, ratio, recorded, require, run_once, size_text)
from programs import CALLS, REAL_PROGRAMS, Program

# A tracer can write gigabytes for each second of a program's plain run.
LONGEST_TRACED_SECONDS = 0.1


def variants(program: Program) -> dict[str, Command]:
    hooked = program.command(True)
    return {
        "plain": Command(program.command(False)),
        "adaptive": recorded(hooked),
        **{mode: Command(hooked, {"CALLCAP_MODE": mode}) for mode in ("counts", "exact", "never")},
        "waiting": Command(hooked, {"CALLCAP_START": "wait"}),
        "gprof": Command(program.command(False, "-pg")),
    }


def trace(program: Program, rounds: int) -> dict[str, list[Run]]:
    """Empty if the program's shortest run is too long to trace."""
    plain = Command(program.command(False, scale=1))
    if min(run_once(plain).seconds for _ in range(5)) >= LONGEST_TRACED_SECONDS:
        return {}
    traced = capped(["uftrace", "record", "--no-libcall", *program.command(False, "-pg", scale=1)])
    return interleave({"plain": plain, "uftrace": traced}, min(rounds, 3))


def run(rounds: int) -> None:
    require("uftrace")
    programs = [*REAL_PROGRAMS, CALLS]
    ratios: dict[str, dict[Program, Ratio]] = {}
    written: dict[str, list[str]] = {}
    plain_times = []
    for program in programs:
        runs = interleave(variants(program), rounds)
        plain = runs.pop("plain")
        plain_times.append(f"{median_seconds(plain):.2f} s")
        for name in runs:
            ratios.setdefault(name, {})[program] = ratio(runs[name], plain)
            written.setdefault(name, []).append(size_text(runs[name][0].bytes_written))
        longer = run_once(recorded(program.command(True, scale=10 * program.scale)))
        written.setdefault("adaptive, 10x the work", []).append(size_text(longer.bytes_written))
        traced = trace(program, rounds)
        if traced:
            ratios.setdefault("uftrace, scale 1", {})[program] = ratio(traced["uftrace"],
                                                                       traced["plain"])
        written.setdefault("uftrace, scale 1", []).append(
            size_text(traced["uftrace"][0].bytes_written) if traced else "-")

    names = [program.name for program in programs]
    print_table(
        "Slowdown against the plain -O2 build (the mean is geometric, and leaves out calls)",
        ["", "mean", *names],
        [["plain", "", *plain_times],
         *([name, f"{mean_of(row[one] for one in REAL_PROGRAMS if one in row):.2f}",
            *(str(row.get(one, "-")) for one in programs)] for name, row in ratios.items())])
    print_table("Disk used", ["", *names], [[name, *row] for name, row in written.items()])
