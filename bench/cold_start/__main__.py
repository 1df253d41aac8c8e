"""Times runs that start with an empty cache, on Tercel and on its peers. A ratio above 1 favours Tercel."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from . import shapes

HERE = Path(__file__).resolve().parent
CACHE_VARIABLES = ("TERCEL_CACHE_DIR", "POCL_CACHE_DIR", "CUDA_CACHE_PATH", "XDG_CACHE_HOME")
# Tercel optimises a kernel that was hot in one run at the start of a later one.
WARM_RUNS = 3


@dataclass(frozen=True)
class Runtime:
    name: str
    prefix: list[str]  # of a command

    def run(self, command: list[str], cache: str) -> str:
        variables = os.environ | {name: f"{cache}/{name}" for name in CACHE_VARIABLES}
        done = subprocess.run(self.prefix + command, env=variables, capture_output=True, text=True, check=False)
        if done.returncode:
            sys.exit(f"{done.stderr}bench/cold: the run on {self.name} failed with the status {done.returncode}")
        return done.stdout


def runtimes_of(options: argparse.Namespace, *, has_opencl: bool) -> list[Runtime]:
    def tercel(name: str, program: Path, *variables: str) -> Runtime:
        return Runtime(name, ["env", *variables, str(program), "run", "--device", options.device])

    found = [tercel("tercel", options.tercel)]
    if options.against:
        found.append(tercel("other", options.against))
    else:
        found.append(tercel("optimised", options.tercel, "TERCEL_OPTIMIZE=always"))
    for peer in (options.peers / name for name in ("pocl", "intel")):
        if has_opencl and peer.is_dir():
            variables = [f"OCL_ICD_VENDORS={peer}/etc/OpenCL/vendors/", f"LD_LIBRARY_PATH={peer}/lib"]
            found.append(Runtime(peer.name, ["env", "-u", "OCL_ICD_FILENAMES", *variables]))
    return found


def print_row(title: str, *cells: str | float) -> None:
    print(f"{title:<22}", *(f"{cell:>11}" if isinstance(cell, str) else f"{cell:>11.2f}" for cell in cells), flush=True)


def worker(file: Path) -> list[str]:
    return [sys.executable, str(HERE / "worker.py"), str(file)]


def require_agreement(checksums: set[str]) -> None:
    if len(checksums) > 1:
        sys.exit("bench/cold: the runtimes' results differ")


def compare_cold_and_warm(runtimes: list[Runtime], command: list[str], rounds: int) -> list[str]:
    """Returns what the runs printed."""
    outputs = []

    def seconds(runtime: Runtime, cache: str) -> float:
        start = time.perf_counter()
        outputs.append(runtime.run(command, cache))
        return time.perf_counter() - start

    times: dict[str, list[tuple[float, float]]] = {runtime.name: [] for runtime in runtimes}
    for _ in range(rounds):
        for runtime in runtimes:
            with tempfile.TemporaryDirectory() as cache:
                times[runtime.name].append(
                    (seconds(runtime, cache), min(seconds(runtime, cache) for _ in range(WARM_RUNS)))
                )

    def medians(pairs: list[tuple[float, float]]) -> list[float]:
        return [statistics.median(column) for column in zip(*pairs, strict=True)]

    print_row("", "cold, s", "warm, s", "added, s", "cold ratio", "added ratio")
    own_cold, own_warm = medians(times["tercel"])
    for name, pairs in times.items():
        cold, warm = medians(pairs)
        print_row(name, cold, warm, cold - warm, cold / own_cold, (cold - warm) / (own_cold - own_warm))
    return outputs


def time_suite(options: argparse.Namespace, folder: Path) -> None:
    source = folder / "suite.cl"
    source.write_text(shapes.suite(options.kernels))
    outputs = compare_cold_and_warm(runtimes_of(options, has_opencl=True), worker(source), options.rounds)
    require_agreement({output.split()[-1] for output in outputs})


def time_shapes(options: argparse.Namespace, folder: Path) -> None:
    def first_result(runtime: Runtime, file: Path, checksums: set[str]) -> tuple[float, float]:
        results = []
        for _ in range(options.rounds):
            with tempfile.TemporaryDirectory() as cache:
                seconds, memory, checksum = runtime.run(worker(file), cache).split()
            checksums.add(checksum)
            results.append((float(seconds), int(memory) / 2**20))
        return min(results)

    print_row("", "size", "s", "MiB", "10 times, s", "MiB", "time grows", "memory grows")
    own, *peers = runtimes_of(options, has_opencl=False)
    for shape in options.names or shapes.SHAPES:
        binaries = []
        for size in (options.size, 10 * options.size):
            source = folder / f"{size}.cl"
            source.write_text(shapes.kernel("k", shape, size))
            binaries.append((source.with_suffix(".co"), set[str]()))
            subprocess.run([options.tercel, "compile", source, "-o", binaries[-1][0]], check=True, capture_output=True)
        for runtime in (own, *peers):
            for road, variables in (("bitcode", []), ("lifted", ["env", "TERCEL_LIFT=always"])):
                on_road = Runtime(runtime.name, variables + runtime.prefix)
                short, long = (first_result(on_road, *binary) for binary in binaries)
                growth = (long[0] / short[0], long[1] / short[1])
                print_row(f"{shape} {road} {runtime.name[:3]}", str(options.size), *short, *long, *growth)
        for _, checksums in binaries:
            require_agreement(checksums)


def parse_options() -> argparse.Namespace:
    build = HERE.parent.parent / "build"
    parser = argparse.ArgumentParser(prog="bench/cold", description=__doc__)
    parser.add_argument("--tercel", type=Path, default=build / "tools/tercel", help="the command to measure")
    parser.add_argument("--against", type=Path, help="another build's; the default is this one with no quick code")
    parser.add_argument(
        "--peers", type=Path, default=os.getenv("TERCEL_BENCH_PEERS", build / "peers"), help="see bench/run"
    )
    parser.add_argument("--device", default=os.getenv("TERCEL_DEVICE", "cpu"))
    parser.add_argument("--rounds", type=int, default=3)
    kinds = parser.add_subparsers(dest="kind", required=True)
    suite = kinds.add_parser("suite", help="many short OpenCL kernels, each launched once")
    suite.add_argument("--kernels", type=int, default=200)
    long = kinds.add_parser("shapes", help="long kernels from binaries, at one size and at ten times that")
    long.add_argument("--size", type=int, default=100)
    long.add_argument("--only", dest="names", action="append", choices=shapes.SHAPES)
    command = kinds.add_parser("command", help="any program, such as llama-bench")
    command.add_argument("words", nargs=argparse.REMAINDER, metavar="COMMAND")
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    if options.kind == "command" and not options.words:
        parser.error("there is no command to time")
    return options


def main() -> None:
    options = parse_options()
    if options.kind == "command":
        compare_cold_and_warm(runtimes_of(options, has_opencl=False), options.words, options.rounds)
        return
    with tempfile.TemporaryDirectory() as folder:
        (time_suite if options.kind == "suite" else time_shapes)(options, Path(folder))


main()
