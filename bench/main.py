"""Runs callcap's benchmarks. Every figure is measured beside its baseline, in the same run."""
import argparse
from typing import Callable

import accuracy
import build_cost
import collectors
import cpython
import fixed_costs
import gate
import interfaces
import limits
import lines
import linking
import overhead
import peers
import postgres
import prices
import reading
import release
import sampling
import shared_core
import shares
import standby

BENCHMARKS: dict[str, Callable[[int], None]] = {
    "overhead": peers.run,
    "new-paths": peers.run_new_paths,
    "short-runs": overhead.run_short,
    "shared-core": shared_core.run,
    "standby": standby.run_speed,
    "standby-postgres": standby.run_postgres,
    "standby-build": standby.run_build,
    "standby-fixed": standby.run_fixed,
    "sampling": sampling.run,
    "release": release.run,
    "linking": linking.run,
    "postgres": postgres.run,
    "reading": reading.run,
    "i386": overhead.run_on_i386,
    "fixed": fixed_costs.run,
    "accuracy": accuracy.run,
    "postgres-accuracy": postgres.run_accuracy,
    "cpython-accuracy": cpython.run_accuracy,
    "work": lines.run_work,
    "line-counts": lines.run_counts,
    "lines": lines.run_speed,
    "gate": gate.run,
    "prices": prices.run,
    "shares": shares.run,
    "limits": limits.run,
    "interfaces": interfaces.run,
    "collectors": collectors.run,
    "build": build_cost.run,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    parser.add_argument("benchmark", nargs="*", choices=[*BENCHMARKS, "all"], default="all")
    parser.add_argument("--rounds", type=int, default=15, help="interleaved runs of each variant")
    arguments = parser.parse_args()
    for name, run in BENCHMARKS.items():
        if "all" in arguments.benchmark or name in arguments.benchmark:
            run(arguments.rounds)


if __name__ == "__main__":
    main()
