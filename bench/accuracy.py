"""How well mode adaptive agrees with perf on the plain build."""
import statistics
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable, Iterable, Sequence

from debian_programs import real_programs
from measure import (Command, Words, model_of, output_of, print_table, recorded, require, run_in,
                     scratch_directory)
from programs import Program

LONGER = 8  # Times the usual scale, for some thousands of perf's samples.
LARGEST = 10
# Or a function that is inlined wherever it is used would still have a symbol.
WITHOUT_DEAD_CODE = ("-ffunction-sections", "-Wl,--gc-sections")
# A function that ends by jumping into a library is not on perf's stacks, so its caller is charged.
WITHOUT_TAIL_CALLS = "-fno-optimize-sibling-calls"

# Symbols from the outermost call inwards, and the time spent there.
Stacks = list[tuple[Sequence[str], int]]


def functions_in(binary: Path) -> dict[str, str]:
    """Each symbol's demangled name, which the aliases of a constructor share."""
    def listed(*flags: str) -> list[list[str]]:
        text = output_of(["nm", "--no-sort", "--defined-only", *flags, binary])
        return [line.split(" ", 2) for line in text.splitlines()]

    return {symbol[2]: name[2] for symbol, name in zip(listed(), listed("--demangle"))
            if symbol[1] in "tTwW"}


def stacks_from_perf(program: Program, *flags: str) -> Stacks:
    command = program.command(False, *WITHOUT_DEAD_CODE, *flags, scale=LONGER * program.scale)
    return perf_stacks_of(command, Path(command[0]))


def perf_stacks_of(command: Words, binary: Path) -> Stacks:
    """Unwound by DWARF, since neither the plain build nor libc has frame pointers."""
    with scratch_directory() as scratch:
        run_in(Command(["perf", "record", "-e", "cpu-clock", "-F", "3000", "-m", "64M", "-z", "-N",
                        "--call-graph", "dwarf,65528", *command]), Path(scratch))
        text = output_of(["perf", "script", "--no-inline", "--no-demangle", "--max-stack", "2000",
                          "-F", "ip,sym,dso"], Path(scratch))
    return [([line.split()[1] if line.endswith(f"({binary})") else "[elsewhere]"
              for line in reversed(sample.strip().splitlines())], 1)
            for sample in text.split("\n\n")]


def in_own_code(stacks: Stacks, binary: Path) -> Stacks:
    """Without the time in libraries and in the kernel."""
    own = functions_in(binary)
    return [(symbols, time) for symbols, time in stacks if symbols and symbols[-1] in own]


def stacks_in(model: Any, value_of: Callable[[Any], int]) -> Stacks:
    stacks: Stacks = []
    for tree in model["trees"]:
        first = len(stacks)
        for path in tree["paths"]:
            callers = [] if path["parent"] is None else stacks[first + path["parent"]][0]
            stacks.append(([*callers, model["functions"][path["function"]]["symbol"]],
                           value_of(path)))
    return stacks


def cpu_of(path: Any) -> int:
    return int(path["self"]["cpu"])


def stacks_from_callcap(program: Program) -> Stacks:
    return stacks_in(model_of(recorded(program.command(True, scale=LONGER * program.scale))),
                     cpu_of)


@dataclass
class Shares:
    """Of each function, in percent."""
    own: dict[str, float]
    total: dict[str, float]


def shares_of(stacks: Stacks, names: dict[str, str]) -> Shares:
    """Time in anything but the named functions goes to the nearest caller that is one."""
    own: Counter[str] = Counter()
    total: Counter[str] = Counter()
    for symbols, time in stacks:
        known = [names[symbol] for symbol in symbols if symbol in names]
        if known:
            own[known[-1]] += time
            total.update(dict.fromkeys(known, time))
    whole = own.total()
    return Shares(*({name: 100 * time / whole for name, time in times.items()}
                    for times in (own, total)))


def overlap(ours: Shares, truth: Shares) -> float:
    return sum(min(share, ours.own.get(name, 0)) for name, share in truth.own.items())


def errors_in_total_time(ours: Shares, truth: Shares) -> list[float]:
    largest = sorted(truth.total, key=truth.total.__getitem__)[-LARGEST:]
    return [abs(ours.total.get(name, 0) - truth.total[name]) for name in largest]


def common_functions(program: Program) -> dict[str, str]:
    """Each build inlines some functions that the other calls."""
    hooked = functions_in(program.build(True))
    plain = functions_in(program.build(False, *WITHOUT_DEAD_CODE))
    return {symbol: name for symbol, name in plain.items()
            if symbol in hooked and symbol != "_start"}


def compare(pairs: Iterable[tuple[Shares, Shares]]) -> str:
    figures = [(overlap(*pair), errors_in_total_time(*pair)) for pair in pairs]
    return (f"{statistics.median(share for share, _ in figures):.0f}% "
            f"({statistics.median(statistics.mean(errors) for _, errors in figures):.1f}, "
            f"{statistics.median(max(errors) for _, errors in figures):.1f})")


def run(rounds: int) -> None:
    require("perf")
    rows = []
    for program in real_programs():
        names = common_functions(program)
        ours, perf, whole_stacks = [], [], []
        for _ in range(min(rounds, 3)):
            ours.append(shares_of(stacks_from_callcap(program), names))
            perf.append(shares_of(stacks_from_perf(program), names))
            whole_stacks.append(shares_of(stacks_from_perf(program, WITHOUT_TAIL_CALLS), names))
        rows.append([program.name, compare(zip(ours, perf)), compare(zip(ours, whole_stacks)),
                     compare(zip(perf, perf[1:] + perf[:1]))])
    print_table(
        f"Against perf on the plain build: overlap of self time (mean and worst error in the total "
        f"time of the {LARGEST} largest functions, in points)",
        ["", "adaptive", "the same, perf without tail calls", "perf again"], rows)
