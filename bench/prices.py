"""Measures the prices of library calls, and prints tools/model/prices.inc."""
from measure import output_of
from programs import probe


def run(_rounds: int) -> None:
    print("// Printed by `bench/run prices`. Patterns of symbols, and the work of one call.")
    print(output_of(probe("prices.cpp", "-fno-builtin").command(False)), end="")
