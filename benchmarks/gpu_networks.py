"""Exports, builds, checks and times the headline networks, beside the best fp16 times of other stacks on an H100."""

import json
import tempfile
from pathlib import Path

from cases import Case, benchmark_parser, selected
from measuring import Bench, Measured, Peer, export_missing, print_heading, print_row, require_all, run_script

PEERS = {
    Case(network, int(batch)): Peer(*peer)
    for network, batches in json.loads(Path(__file__).with_name("h100_peers.json").read_text()).items()
    for batch, peer in batches.items()
}
CASES = [*PEERS, Case("resnet50", 128, "int8"), Case("resnet50", 256, "int8"), Case("bert_base", 128, "fp8")]


def print_throughput(results: dict[Case, Measured]) -> None:
    rates = {case: case.batch / measured.ms * 1e3 for case, measured in results.items() if case.precision == "int8"}
    if rates:
        best = max(rates, key=rates.__getitem__)
        print(f"{best.network} in int8: {rates[best]:,.0f} images a second, at batch {best.batch}")


def print_start_times(bench: Bench, cases: list[Case], results: dict[Case, Measured]) -> None:
    """Only a network's first case met an empty cache."""
    print_heading("Case", "Cold build, s", "Cached build, s", "Load and first answer, s")
    for network in dict.fromkeys(case.network for case in cases):
        first = next(case for case in cases if case.network == network)
        if first in results:
            cached = bench.in_new_process(bench.build, first).seconds
            load = bench.in_new_process(bench.seconds_to_first_answer, first)
            print_row(first, f"{results[first].built.seconds:.1f}", f"{cached:.1f}", f"{load:.3f}")


def main() -> None:
    parser = benchmark_parser(__doc__)
    parser.add_argument("--quick", action="store_true", help="build with the usual cache, and time only the engines")
    arguments = parser.parse_intermixed_args()
    cases = selected(CASES, arguments.names)
    export_missing(arguments.folder, cases)
    with tempfile.TemporaryDirectory() as caches:
        bench = Bench(arguments.folder, arguments.device, None if arguments.quick else Path(caches))
        results = bench.compare(cases, PEERS)
        print_throughput(results)
        if not arguments.quick:
            print_start_times(bench, cases, results)
            run_script("python_overhead.py", "--device", arguments.device)
    require_all(cases, results)


if __name__ == "__main__":
    main()
