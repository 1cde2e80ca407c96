"""What each collector adds, beside heaptrack and uftrace."""
from measure import (Command, capped, interleave, mean_of, print_table, ratio, recorded, require,
                     run_once, size_text)
from overhead import trace
from programs import JS, JSON, WORKLOADS


def allocations(rounds: int) -> None:
    require("heaptrack")
    columns = []
    for program in (JSON, JS):
        hooked = program.command(True, scale=3)
        runs = interleave({"adaptive": recorded(hooked),
                           "permethodalloc": recorded(hooked, "--prof", "permethodalloc"),
                           "heapdump": recorded(hooked, "--prof", "heapdump"),
                           "heaptrack": capped(["heaptrack", *program.command(False, scale=3)])},
                          rounds)
        baseline = runs.pop("adaptive")
        columns.append({name: str(ratio(runs[name], baseline)) for name in runs})
    print_table("Run time against mode adaptive alone", ["", "json", "js"],
                [[name, *(column[name] for column in columns)] for name in columns[0]])


def traces(rounds: int) -> None:
    ours, theirs = [], []
    for program in WORKLOADS:
        peer = trace(program, rounds)
        if not peer:
            continue
        runs = interleave({"plain": Command(program.command(False, scale=1)),
                           "traced": recorded(program.command(True, scale=1), "--prof",
                                              "calltrace")}, rounds)
        ours.append(ratio(runs["traced"], runs["plain"]))
        theirs.append(ratio(peer["uftrace"], peer["plain"]))
    sizes = [run_once(recorded(JSON.command(True, scale=scale), "--prof", "calltrace"))
             .bytes_written for scale in (1, 10)]
    print_table(f"Tracing {len(ours)} programs at scale 1 (geometric mean)",
                ["", "slowdown", "disk for json at scales 1 and 10"],
                [["calltrace", f"{mean_of(ours):.2f}", " and ".join(map(size_text, sizes))],
                 ["uftrace", f"{mean_of(theirs):.2f}", ""]])


def run(rounds: int) -> None:
    allocations(rounds)
    traces(rounds)
