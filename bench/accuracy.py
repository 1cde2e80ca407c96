"""How well mode adaptive agrees with perf on the plain build."""
import csv
import json
import statistics
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Callable, Iterable, Sequence

from debian_programs import real_programs
from measure import (CALLCAP, Command, Words, output_of, print_table, recorded, require, run_in,
                     scratch_directory)
from programs import Program

LONGER = 32  # Times the usual scale, for over ten thousand of perf's samples.
LARGEST = 10
SMALLEST_SHARE = 0.2  # In percent. perf has too few samples to judge a smaller one.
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
        run_in(Command(["perf", "record", "-e", "cpu-clock", "-F", "2000", "-m", "64M", "-z", "-N",
                        "--call-graph", "dwarf,32768", *command]), Path(scratch))
        text = output_of(["perf", "script", "--no-inline", "--no-demangle", "--max-stack", "2000",
                          "-F", "ip,sym,dso"], Path(scratch))
    ending = f"({binary.resolve()})"
    return [([line.split()[1] if line.endswith(ending) else "[elsewhere]"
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
    return int(path.get("self", {}).get("cpu", path["self_ns"]))


@dataclass
class Shares:
    """Of each function, in percent."""
    own: dict[str, float]
    total: dict[str, float]
    unmarked: set[str] = field(default_factory=set)  # Those whose self time has no ~.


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
    return Shares({name: 100 * time / whole for name, time in own.items()},
                  {name: 100 * time / whole for name, time in total.items()})


def shares_in(recording: Path, names: dict[str, str]) -> Shares:
    model = json.loads(output_of([CALLCAP, "export", recording, "--format", "json"]))
    shares = shares_of(stacks_in(model, cpu_of), names)
    table = output_of([CALLCAP, "report", recording, "--view", "flat", "--table",
                       "--no-library-rows"])
    sure = {row["function"] for row in csv.DictReader(table.splitlines(), delimiter="\t")
            if row["unsure"] == "0"}
    shares.unmarked = {names[function["symbol"]] for function in model["functions"]
                       if function["full_name"] in sure and function["symbol"] in names}
    return shares


def shares_from(recorder: Command, names: dict[str, str]) -> Shares:
    with scratch_directory() as scratch:
        run_in(recorder, Path(scratch))
        return shares_in(Path(scratch) / "recording", names)


def ways_to_record(words: Words) -> dict[str, Command]:
    return {"record": recorded(words),
            "no kernel samples": recorded(words, "--no-kernel-samples"),
            "without record": Command(words, {"CALLCAP_OUTPUT": "recording"})}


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


def unmarked_within_a_fifth(ours: Sequence[Shares], truths: Sequence[Shares]) -> str:
    hits = [abs(one.own[name] - truth) <= truth / 5
            for one in ours for name in one.unmarked if one.own.get(name, 0) >= SMALLEST_SHARE
            for truth in [statistics.mean(other.own.get(name, 0) for other in truths)]]
    return f"{sum(hits)} of {len(hits)}"


def against_itself(perf: list[Shares]) -> str:
    return compare(zip(perf, perf[1:] + perf[:1])) if len(perf) > 1 else "-"


def run(rounds: int) -> None:
    require("perf")
    rows = []
    for program in real_programs():
        names = common_functions(program)
        recorders = ways_to_record(program.command(True, scale=LONGER * program.scale))
        ours: dict[str, list[Shares]] = {way: [] for way in recorders}
        perf, whole_stacks = [], []
        for _ in range(min(rounds, 3)):
            for way, recorder in recorders.items():
                ours[way].append(shares_from(recorder, names))
            perf.append(shares_of(stacks_from_perf(program), names))
            whole_stacks.append(shares_of(stacks_from_perf(program, WITHOUT_TAIL_CALLS), names))
        rows += [[program.name, way, compare(zip(shares, perf)), compare(zip(shares, whole_stacks)),
                  unmarked_within_a_fifth(shares, whole_stacks)] for way, shares in ours.items()]
        rows.append([program.name, "perf again", against_itself(perf), against_itself(whole_stacks),
                     ""])
    print_table(
        f"Against perf on the plain build: overlap of self time (mean and worst error in the total "
        f"time of the {LARGEST} largest functions, in points)",
        ["", "", "plain", "plain without tail calls", "times without ~ within a fifth"], rows)
