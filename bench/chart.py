"""Draws the slowdowns as bars, for docs/performance.md."""
import subprocess

from measure import WORK, Figure

CHART = WORK / "slowdown.svg"
COLOURS = ["#999999", "#0072b2", "#e69f00"]


def draw_slowdowns(slowdowns: dict[str, dict[str, Figure]]) -> None:
    """By variant, then by program."""
    rows = [" ".join([f'"{program}"', *(f"{row[program].median} {row[program].spread or 0}"
                                        for row in slowdowns.values())])
            for program in next(iter(slowdowns.values()))]
    bars = [f"$rows using {2 * index + 2}:{2 * index + 3}:xtic(1) title '{variant}' lc '{colour}'"
            for index, (variant, colour) in enumerate(zip(slowdowns, COLOURS))]
    script = ["$rows << END", *rows, "END",
              "set terminal svg size 900,400 font 'sans-serif,13' background 'white'",
              "set style data histograms", "set style histogram errorbars gap 1 lw 1",
              "set style fill solid border lc '#333333'", "set errorbars 0.4",
              "set yrange [0:]", "set ylabel 'processor time against the plain build'",
              "set grid ytics",
              "set border 3", "set tics nomirror", "set key above", "set xtics rotate by -35",
              "set rmargin 8",  # Room for the last label, which slants past the bars.
              f"plot {', '.join(bars)}, 1 notitle lc 'black' dashtype 2"]
    CHART.write_text(subprocess.run(["gnuplot"], input="\n".join(script), text=True, check=True,
                                    stdout=subprocess.PIPE).stdout)
    print(f"\nThe chart is in {CHART}")
