"""The modes that need no sampler, by a method that a noisy machine disturbs far less.

The variants of a program run at once on one processor, which takes them in turns of a few
milliseconds. So all meet the same noise, and their processor times can be compared.
"""
import os
import subprocess

from debian_programs import real_programs
from measure import Command, middle_of, reap, scratch_directory
from overhead import Slowdowns, idle_modes, modes, print_slowdowns
from programs import CALLS, LONGER


def processor_seconds(commands: dict[str, Command]) -> dict[str, float]:
    pinned = ["taskset", "--cpu-list", str(min(os.sched_getaffinity(0)))]
    seconds = {}
    with scratch_directory() as scratch:
        running = {name: subprocess.Popen([*pinned, *command.words], cwd=scratch,
                                          env={**os.environ, **command.environment},
                                          stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
                   for name, command in commands.items()}
        for name, process in running.items():
            usage = reap(process)
            seconds[name] = usage.ru_utime + usage.ru_stime
    return seconds


def run(rounds: int) -> None:
    slowdowns: Slowdowns = {}
    plain_times = {}
    for program in [*real_programs(), CALLS]:
        scale = LONGER * program.scale
        commands = {name: command for name, command in modes(program, scale=scale).items()
                    if name in ("plain", "counts")} | idle_modes(program, scale)
        runs = [processor_seconds(commands) for _ in range(rounds)]
        plain_times[program.name] = middle_of(run["plain"] for run in runs).median
        for mode in list(commands)[1:]:
            slowdowns.setdefault(mode, {})[program.name] = middle_of(
                run[mode] / run["plain"] for run in runs)
    print_slowdowns("Processor time on a shared core", slowdowns, plain_times)
