"""--callcap-lines: work beside callgrind's, line counts beside llvm-cov's, and speed."""
import csv
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

from accuracy import WITHOUT_DEAD_CODE, Stacks, functions_in, stacks_in
from debian_programs import bzip2, real_programs, sqlite
from measure import (CALLCAP, ROOT, WORK, Command, interleave, model_of, output_of, print_table,
                     ratio, recorded, require, run_in, scratch_directory)
from overhead import Slowdowns, add_slowdowns, print_slowdowns
from programs import IMAGE, JS, LINES, LONGER, Program

Line = tuple[str, int]


def instructions_in(profile: Path, binary: Path) -> Counter[str]:
    """By symbol, with those of the libraries that each calls."""
    own: Counter[str] = Counter()
    names = {"ob": "", "fn": ""}
    is_call = is_elsewhere = False
    for line in profile.read_text(errors="replace").splitlines():
        key, _, value = line.partition("=")
        if key in names:
            names[key] = value.split("'")[0]
        elif key == "cob":
            is_elsewhere = value != str(binary)
        elif key == "calls":
            is_call = True
        elif line[:1].isdigit():
            calls_main = names["fn"] in ("_start", "(below main)")
            if names["ob"] == str(binary) and (not is_call or (is_elsewhere and not calls_main)):
                own[names["fn"]] += int(line.split()[1])
            is_call = is_elsewhere = False
    return own


def by_function(stacks: Stacks, names: dict[str, str]) -> Counter[str]:
    """A function that the plain build has inlined counts for its nearest caller."""
    own: Counter[str] = Counter()
    for symbols, work in stacks:
        own[next((names[one] for one in reversed(symbols) if one in names), "")] += work
    return own


def work_of(path: Any) -> int:
    return int(path["self"]["work"])


def compare_work(program: Program) -> list[str]:
    plain = program.command(False, *WITHOUT_DEAD_CODE, scale=1)
    names = functions_in(Path(plain[0]))
    with scratch_directory() as scratch:
        run_in(Command(["valgrind", "--tool=callgrind", "--callgrind-out-file=out", "--demangle=no",
                        "--compress-strings=no", "--compress-pos=no", *plain]), Path(scratch))
        counted = instructions_in(Path(scratch) / "out", Path(plain[0]))
    truth = by_function([([symbol], count) for symbol, count in counted.items()], names)
    hooked = program.command(True, LINES, scale=1)
    # A function that only the hooked build has inlined everywhere gets its frame back.
    called = functions_in(Path(hooked[0]))
    stacks = stacks_in(model_of(recorded(hooked, "--mode", "counts")), work_of)
    inlined = stacks_in(model_of(recorded(hooked, "--mode", "counts"), "--inlined"), work_of)
    ours = by_function(stacks, names)
    for symbols, work in inlined:
        frames = [one for one in symbols if one in names]
        if frames and frames[-1] not in called:
            ours[names[frames[-1]]] += work
            ours[next((names[one] for one in reversed(frames) if one in called), "")] -= work
    ours = +ours
    overlap = sum(min(count / truth.total(), ours[name] / ours.total())
                  for name, count in truth.items())
    return [program.name, f"{100 * overlap:.1f}%", f"{ours.total() / truth.total():.2f}"]


def run_work(_rounds: int) -> None:
    require("valgrind")
    print_table("Work against callgrind's instructions on the plain -O2 build",
                ["", "overlap by function", "total"], map(compare_work, real_programs()))


def lines_from_llvm_cov(program: Program) -> dict[Line, int]:
    command = program.command(False, "-O0", "--coverage", scale=1)
    notes = sorted(WORK.glob(f"{Path(command[0]).name}-*.gcno"))
    for note in notes:
        note.with_suffix(".gcda").unlink(missing_ok=True)
    counts: dict[Line, int] = defaultdict(int)
    with scratch_directory() as scratch:
        run_in(Command(command), Path(scratch))
        # Only this format does without the text, which #line may give a name that no file has.
        output_of(["llvm-cov-19", "gcov", "--intermediate-format", *notes], Path(scratch))
        source = ""
        for row in (row for file in Path(scratch).glob("*.gcov")
                    for row in file.read_text().splitlines()):
            kind, _, value = row.partition(":")
            if kind == "file":
                source = Path(value).name
            elif kind == "lcount":
                number, count = map(int, value.split(","))
                if count > 0:
                    counts[source, number] += count
    return counts


def lines_from_callcap(program: Program) -> dict[Line, int]:
    counts: dict[Line, int] = defaultdict(int)
    with scratch_directory() as scratch:
        run_in(recorded(program.command(True, "-O0", LINES, scale=1), "--mode", "counts"),
               Path(scratch))
        table = output_of([CALLCAP, "report", "recording", "--view", "source", "--table",
                           "--inlined"], Path(scratch))
    for row in csv.DictReader(table.split("\n"), delimiter="\t", quoting=csv.QUOTE_NONE):
        counts[Path(row["file"]).name, int(row["line"])] += int(row["count"])
    return counts


def compare_lines(program: Program) -> list[str]:
    truth, ours = lines_from_llvm_cov(program), lines_from_callcap(program)
    differing = [line for line, count in truth.items() if ours.get(line) != count]
    (WORK / f"{program.name}-differing-lines.txt").write_text(
        "".join(f"{file}:{number} {truth[file, number]} {ours.get((file, number))}\n"
                for file, number in differing))
    return [program.name, f"{len(truth):,}", f"{len(differing):,}",
            f"{sum(count > 0 and line not in truth for line, count in ours.items()):,}"]


def run_counts(_rounds: int) -> None:
    js = replace(JS, flags=(*JS.flags, f"-include{ROOT}/bench/programs/fixed_seeds.h"))
    print_table(f"Line counts at -O0 against llvm-cov gcov (the lines are listed in {WORK})",
                ["", "lines that ran", "counted differently", "counted by callcap alone"],
                map(compare_lines, [IMAGE, js, bzip2(), sqlite()]))


def run_speed(rounds: int) -> None:
    require("valgrind")
    slowdowns: Slowdowns = defaultdict(dict)
    plain_times: dict[str, float] = {}
    for program in real_programs():
        scale = LONGER * program.scale
        runs = interleave({"plain": Command(program.command(False, scale=scale)),
                           "counts, with lines": Command(program.command(True, LINES, scale=scale),
                                                         {"CALLCAP_MODE": "counts"})}, rounds)
        add_slowdowns(program, runs, slowdowns, plain_times)
        plain = program.command(False)
        runs = interleave({"plain": Command(plain),
                           "callgrind": Command(["valgrind", "--tool=callgrind", *plain])}, 1)
        slowdowns["callgrind, one short run"][program.name] = ratio(runs["callgrind"],
                                                                    runs["plain"])
    print_slowdowns("Slowdown against the plain -O2 build", slowdowns, plain_times)
