"""A compressor, a database, a sequence aligner and a C++ library, from Debian's source packages."""
import random
import subprocess
from functools import cache
from pathlib import Path

from measure import ROOT, WORK, Words, output_of
from programs import WORKLOADS, Program, workload


def source_of(package: str) -> Path:
    directory = WORK / "sources" / package
    subprocess.run([ROOT / "scripts/fetch-source", package, directory], check=True)
    return directory


def sqlite_as_one_file() -> Path:
    directory = source_of("sqlite3")
    if not (directory / "sqlite3.c").exists():
        output_of(["sh", "-c", "./configure && make sqlite3.c"], directory)
    return directory / "sqlite3.c"


def sqlite() -> Program:
    library = sqlite_as_one_file()
    return Program("sqlite", (library.parent / "test/speedtest1.c", library), 10,
                   (f"-I{library.parent}",), lambda scale: ["--memdb", "--size", str(scale)])


def bzip2() -> Program:
    def compress_source_code(scale: int) -> Words:
        text = WORK / "bzip2-input"
        if not text.exists():
            text.write_bytes(sqlite_as_one_file().read_bytes()[:800_000])
        return ["--stdout", *[text] * scale]

    names = "bzip2 blocksort bzlib compress crctable decompress huffman randtable"
    directory = source_of("bzip2")
    return Program("bzip2", tuple(directory / f"{name}.c" for name in names.split()), 3,
                   arguments=compress_source_code)


def write_genome_and_reads(genome: Path, reads: Path, count: int) -> None:
    """Reads of 150 bases, of which two in a hundred are wrong or missing."""
    chance = random.Random(1)
    bases = "".join(chance.choices("ACGT", k=500_000))
    genome.write_text(f">genome\n{bases}\n")
    with reads.open("w") as out:
        for number in range(count):
            start = chance.randrange(len(bases) - 150)
            read = (base if chance.random() > 0.02 else chance.choice([*"ACGT", ""])
                    for base in bases[start:start + 150])
            out.write(f">{number}\n{''.join(read)}\n")


def minimap2() -> Program:
    def align_on_two_threads(scale: int) -> Words:
        genome, reads = WORK / "genome.fa", WORK / f"reads-{scale}.fa"
        if not reads.exists():
            write_genome_and_reads(genome, reads, 3000 * scale)
        return ["-a", "-x", "sr", "-t", "2", genome, reads]

    others = {"example.c", "ksw2_dispatch.c"}
    sources = sorted(path for path in source_of("minimap2").glob("*.c") if path.name not in others)
    return Program("minimap2", tuple(sources), 5, ("-msse4.1", "-DHAVE_KALLOC", "-pthread", "-lz"),
                   align_on_two_threads, threads=2)


def yaml() -> Program:
    directory = source_of("yaml-cpp")
    return workload("yaml.cpp", 4, *sorted((directory / "src").glob("*.cpp")),
                    flags=(f"-I{directory / 'include'}",))


@cache
def real_programs() -> list[Program]:
    return [*WORKLOADS, bzip2(), sqlite(), minimap2(), yaml()]
