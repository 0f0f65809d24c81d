"""What each replica asks of Ray. Ray decides where it goes."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ingot._arguments import error
from ingot.serve._model import Model
from ingot.serve._options import Options

# Enough to keep a replica off a node that offers no CPUs, and too little to make it wait for other work.
_TOKEN_CPUS = 0.01


class Placement(NamedTuple):
    replicas: int
    gpus: float
    """For each replica, as are the others."""
    cpus: float
    threads: int


def place(model: Model, options: Options, nodes: Sequence[Mapping[str, float]]) -> Placement:
    """`nodes` has the resources of each."""
    wants_gpu = options.device == "cuda" or (options.device == "auto" and model.built_for_gpu)
    gpus = int(sum(node.get("GPU", 0) for node in nodes)) if wants_gpu else 0
    if options.device == "cuda" and not gpus:
        raise error("--device cuda", "Ray has no node with a GPU", "add one, or pass --device cpu")
    hosts = [node for node in nodes if node.get("GPU" if gpus else "CPU")]
    if not hosts:
        raise error("the Ray cluster", "it has no node with CPUs", "add one with `ray start --address`")
    replicas = options.replicas or (1 if model.has_state else gpus or len(hosts))
    cores = min(node.get("CPU", 0) for node in hosts) / math.ceil(replicas / len(hosts))
    return Placement(
        replicas,
        gpus=_fraction(1 / math.ceil(replicas / gpus)) if gpus else 0,
        cpus=0 if gpus else _fraction(min(options.threads or _TOKEN_CPUS, cores)),
        threads=options.threads or max(1, int(cores)),
    )


def _fraction(amount: float) -> float:
    """Ray takes a whole number, or a fraction below 1 with four decimals."""
    return math.floor(amount) if amount >= 1 else math.floor(amount * 10_000) / 10_000
