"""Exports, builds, checks and times ten other networks in fp16, beside torch.compile in a CUDA graph."""

import json
from pathlib import Path

from cases import Case, benchmark_parser, selected
from measuring import Bench, Peer, export_missing, require_all, run_script

BATCHES = {
    "convnext_t": (1, 64),
    "efficientnet_b0": (1, 64),
    "densenet121": (1, 64),
    "unet": (1, 16),
    "swin_t": (1, 64),
    "yolo": (1, 16),
    "lstm": (1, 128),
    "gpt2": (1, 32),
    "whisper_encoder": (1, 16),
    "recommender": (16, 4096),
}
CASES = [Case(network, batch) for network, batches in BATCHES.items() for batch in batches]


def saved_peers(path: Path) -> dict[Case, Peer]:
    saved = json.loads(path.read_text()) if path.exists() else {}
    return {Case.named(name): Peer(row["ms"], "Inductor") for name, row in saved.items()}


def main() -> None:
    parser = benchmark_parser(__doc__)
    parser.add_argument(
        "--peers",
        type=Path,
        default=Path(__file__).with_name("h100_untuned_peers.json"),
        help="torch.compile's times; those that the file lacks are measured and added",
    )
    parser.add_argument("--limit", type=float, default=300, help="seconds for torch.compile; 0 measures no peer")
    arguments = parser.parse_intermixed_args()
    folder, cases = arguments.folder, selected(CASES, arguments.names)
    unknown = [case for case in cases if case not in saved_peers(arguments.peers)]
    if unknown and arguments.limit > 0:
        options = ["--device", arguments.device, "--limit", arguments.limit]
        run_script("torch_peer.py", folder, arguments.peers, *unknown, *options)
    export_missing(folder, cases)
    require_all(cases, Bench(folder, arguments.device).compare(cases, saved_peers(arguments.peers)))


if __name__ == "__main__":
    main()
