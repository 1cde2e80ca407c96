"""Compile time and code size beside the plain build."""
from pathlib import Path

from debian_programs import real_programs
from measure import Command, interleave, output_of, print_table, ratio


def code_and_constants(binary: Path) -> int:
    sections = (line.split() for line in output_of(["size", "-A", binary]).splitlines())
    return sum(int(fields[1]) for fields in sections
               if fields and fields[0].startswith((".text", ".rodata")))


def run(rounds: int) -> None:
    rows = []
    for program in real_programs():
        runs = interleave({name: Command(program.compile_command(name == "hooked", Path("out")))
                           for name in ("plain", "hooked")}, min(rounds, 3))
        hooked, plain = program.build(True), program.build(False)
        rows.append([program.name, str(ratio(runs["hooked"], runs["plain"])),
                     f"{code_and_constants(hooked) / code_and_constants(plain):.2f}",
                     f"{hooked.stat().st_size / plain.stat().st_size:.2f}"])
    print_table("Building at -O2, against the plain build",
                ["", "compile time", "code and read-only data", "whole file"], rows)
