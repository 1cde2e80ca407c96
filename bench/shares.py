"""Whether mode adaptive reports known shares of time: 50%, 30% and 20%."""
from pathlib import Path

from measure import CALLCAP, output_of, print_table, recorded, run_in, scratch_directory
from programs import probe

SHARES = {"half": 50, "third": 30, "fifth": 20}


def reported_shares(ways: str) -> dict[str, float]:
    with scratch_directory() as scratch:
        run_in(recorded([probe("shares.c").build(True), ways]), Path(scratch))
        folded = output_of([CALLCAP, "export", "recording", "--format", "folded"], Path(scratch))
    times = {path: int(ns) for path, ns in (line.split() for line in folded.splitlines())}
    whole = sum(times.values())
    return {name: 100 * sum(ns for path, ns in times.items() if name in path.split(";")) / whole
            for name in SHARES}


def run(rounds: int) -> None:
    rows = []
    for title, ways in [("spinning", "www"), ("sleeping", "sss"), ("tiny calls", "ccc"),
                        ("one of each", "csw"), ("tiny calls, all three untimed", "u")]:
        runs = [reported_shares(ways) for _ in range(min(rounds, 5))]
        worst = max(runs, key=lambda run: max(abs(run[name] - SHARES[name]) for name in SHARES))
        rows.append([title, *(f"{worst[name]:.1f}%" for name in SHARES)])
    print_table("Reported shares of time, in the worst run",
                ["spent by", *(f"true: {share}%" for share in SHARES.values())], rows)
