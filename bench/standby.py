"""A standby build while it is off and while it is on, and what attaching to one costs."""
import re
import subprocess
import time
from pathlib import Path

import postgres
from build_cost import code_and_constants
from debian_programs import real_programs
from measure import (CALLCAP, Command, Words, added_seconds, interleave, middle_of, output_of,
                     print_table, ratio, recorded, scratch_directory)
from overhead import Slowdowns, print_slowdowns
from programs import CALLS, LONGER, STANDBY, XRAY, probe
from shared_core import processor_seconds

START_UPS_PER_ROUND = 40
WINDOWS = 1000


def counting(words: Words, name: str) -> Command:
    return Command([CALLCAP, "record", "-o", name, "--mode", "counts", "--", *words])


def run_speed(rounds: int) -> None:
    slowdowns: Slowdowns = {}
    plain_times = {}
    for program in [*real_programs(), CALLS]:
        scale = LONGER * program.scale
        standby = program.command(True, STANDBY, scale=scale)
        commands = {"plain": Command(program.command(False, scale=scale)),
                    "standby, off": Command(standby),
                    "XRay, off": Command(program.command(False, *XRAY, scale=scale)),
                    "standby, on": counting(standby, "standby"),
                    "ordinary": counting(program.command(True, scale=scale), "ordinary")}
        runs = [processor_seconds(commands) for _ in range(rounds)]
        plain_times[program.name] = middle_of(run["plain"] for run in runs).median
        for name in list(commands)[1:]:
            slowdowns.setdefault(name, {})[program.name] = middle_of(
                run[name] / run["plain"] for run in runs)
    print_slowdowns("Processor time on a shared core", slowdowns, plain_times)


def run_postgres(rounds: int) -> None:
    postgres.prepare(["plain", "hooked", "standby"])

    def counted(build: str) -> Words:
        return [postgres.CALLCAP, "record", "-o", "recording", "--mode", "counts", "--",
                *postgres.work("oltp", build)]

    # A build has one database, so its two variants take turns. Each runs beside the plain one.
    rows = []
    for name, words in (("standby, off", {"standby": postgres.work("oltp", "standby")}),
                        ("on", {build: counted(build) for build in ("standby", "hooked")})):
        commands = {build: postgres.afresh(f"oltp-{build}", one)
                    for build, one in {"plain": postgres.work("oltp", "plain"), **words}.items()}
        runs = [processor_seconds(commands) for _ in range(rounds)]
        rows += [[name if len(words) == 1 else f"{build}, on",
                  str(middle_of(run[build] / run["plain"] for run in runs))] for build in words]
    print_table("PostgreSQL's queries: processor time on a shared core", ["", "slowdown"], rows)
    sizes = [code_and_constants(postgres.PLACE / build / "install/bin/postgres")
             for build in ("plain", "standby")]
    print(f"\nCode and read-only data: {sizes[1] / sizes[0]:.2f} times the plain build's")


def run_build(rounds: int) -> None:
    rows = []
    for program in real_programs():
        runs = interleave({"plain": Command(program.compile_command(False, Path("out"))),
                           "standby": Command(program.compile_command(True, Path("out"), STANDBY))},
                          min(rounds, 3))
        size = code_and_constants(program.build(True, STANDBY))
        rows.append([program.name, str(ratio(runs["standby"], runs["plain"])),
                     f"{size / code_and_constants(program.build(False)):.2f}"])
    print_table("A standby build at -O2, against the plain build",
                ["", "compile time", "code and read-only data"], rows)


def status_of(pid: int) -> dict[str, int]:
    """In kB, but for the number of mappings."""
    text = Path(f"/proc/{pid}/status").read_text()
    status = {name: int(size) for name, size in re.findall(r"(\w+):\s+(\d+) kB", text)}
    return {"private": status["RssAnon"] + status["RssShmem"], "addresses": status["VmSize"],
            "mappings": len(Path(f"/proc/{pid}/maps").read_text().splitlines())}


def run_fixed(rounds: int) -> None:
    idle = probe("clock_reads.c")
    runs = interleave({"plain": Command([idle.build(False)]),
                       "standby": Command([idle.build(True, STANDBY)])},
                      START_UPS_PER_ROUND * rounds)
    added = middle_of(1e3 * one for one in added_seconds(runs["standby"], runs["plain"]))
    print(f"\nA standby build takes {added} ms more to start")

    pauses = probe("pauses.c")
    with scratch_directory() as scratch, \
            subprocess.Popen([pauses.build(False)], stdout=subprocess.DEVNULL) as plain:
        time.sleep(0.2)
        rows = [["plain", *map(str, status_of(plain.pid).values())]]
        plain.terminate()
        with subprocess.Popen([pauses.build(True, STANDBY)], stdout=subprocess.PIPE) as process:
            time.sleep(0.2)
            rows.append(["standby", *map(str, status_of(process.pid).values())])
            for window in range(1, WINDOWS + 1):
                output_of([*recorded([], "-p", str(process.pid), "--for", "10ms").words[:-1]],
                          Path(scratch))
                output_of(["rm", "-r", "recording"], Path(scratch))
                if window in (1, WINDOWS):
                    rows.append([f"after {window}", *map(str, status_of(process.pid).values())])
            process.terminate()
            longest = sorted(map(int, process.communicate()[0].split()))
    print_table("A busy program and its windows", ["", "private kB", "addresses, kB", "mappings"],
                rows)
    print(f"\nCalls that took over 0.1 ms of processor time: {len(longest)}; the median took "
          f"{longest[len(longest) // 2]} us, and the longest {longest[-1]} us")
