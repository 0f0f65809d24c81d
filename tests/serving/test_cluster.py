"""Two Ray nodes on this machine. Each declares a GPU that it does not have."""

import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import ray
from ray.cluster_utils import Cluster

import ingot.ray
from ingot.ray._startup import kept_private
from ingot.serve._metrics import Metrics
from ingot.serve._model import Model
from ingot.serve._placement import Placement, place
from ingot.serve._replicas import RayReplicas, serve_application
from servers import PATIENCE, Command, options_for, replicas_among, wait_for
from small_models import assert_dense_results, dense_inputs


@pytest.fixture(scope="module")
def cluster():
    with kept_private():
        nodes = Cluster()
        for _ in range(2):
            nodes.add_node(num_cpus=2, num_gpus=1, include_dashboard=False)
    ingot.ray.init(nodes.address)
    yield nodes
    ray.shutdown()
    nodes.shutdown()


def replicas():
    return replicas_among(psutil.Process().children(recursive=True))


def test_killing_a_replica_under_load_gives_no_wrong_answer(cluster, engine_file):
    stop = threading.Event()

    def keep_calling(seed):
        while not stop.is_set():
            inputs = dense_inputs(1 + seed % 3, seed := seed + 8)
            assert_dense_results(client.infer(inputs), inputs)

    def wait_for_answers():
        wanted = client.metric("ingot_requests_total", code="200") + 100
        wait_for(lambda: client.metric("ingot_requests_total") > wanted or any(load.done() for load in loads))

    with Command(engine_file("dense"), "--address", cluster.address) as command, ThreadPoolExecutor(8) as pool:
        client = command.client()
        victim, survivor = replicas()
        assert victim.ppid() != survivor.ppid()
        loads = [pool.submit(keep_calling, seed) for seed in range(8)]
        try:
            wait_for_answers()
            victim.kill()
            wait_for_answers()
            wait_for(lambda: len(replicas()) == 2 and client.metric("ingot_ready_replicas") == 2)
            # Only the new one is left to answer.
            survivor.kill()
            wait_for_answers()
        finally:
            stop.set()
        for load in loads:
            load.result()
        assert client.metric("ingot_requests_total") == client.metric("ingot_requests_total", code="200")
        assert client.metric("ingot_batch_requests_sum") > client.metric("ingot_batch_requests_count")
    assert command.process.returncode == 0
    wait_for(lambda: not ray.util.list_named_actors(all_namespaces=True))


def test_replicas_spread_over_the_gpus(cluster, engine_file):
    options = options_for(engine_file("dense"))
    model = Model(options)
    model.built_for_gpu = True
    placement = place(model, options, [node["Resources"] for node in ray.nodes()])
    with serve_application("spread", is_shared=True) as runner:
        running = RayReplicas("spread", model, placement, Metrics("dense"), options)
        assert len({replica.ppid() for replica in replicas()}) == running.count == 2
        wait_for(lambda: "GPU" not in ray.available_resources())
        assert_dense_results(runner.run(running.run(dense_inputs(3))), dense_inputs(3))


def test_a_replica_that_cannot_start_says_why(cluster, engine_file):
    with Command(engine_file("dense"), "--address", cluster.address, "--device", "cuda", "--replicas", 1) as command:
        assert command.process.wait(PATIENCE) == 1
        assert command.log().startswith("error: device 'cuda:0'") and len(command.log().splitlines()) == 3


def test_predictor_scores_parquet_files(cluster, engine_file, tmp_path):
    inputs = dense_inputs(300)
    for first in range(0, 300, 100):
        columns = {"id": np.arange(300)} | {name: x.tolist() for name, x in inputs.items()}
        pq.write_table(pa.table(columns).slice(first, 100), tmp_path / f"{first}.parquet")
    scores = ray.data.read_parquet(tmp_path).map_batches(
        ingot.ray.Predictor,
        fn_constructor_args=(engine_file("dense").read_bytes(),),
        batch_size=64,
        compute=ray.data.ActorPoolStrategy(size=2),
    )
    rows = scores.take_batch(1000)
    order = np.argsort(rows.pop("id"))
    assert_dense_results({name: np.stack(column)[order] for name, column in rows.items()}, inputs)


GPU_NODE, CPU_NODE = {"CPU": 16, "GPU": 4}, {"CPU": 8}


@pytest.mark.parametrize(
    ("built_for_gpu", "changes", "nodes", "expected"),
    [
        (True, {}, [GPU_NODE, GPU_NODE, CPU_NODE], Placement(8, 1, 0, 4)),
        (True, {"replicas": 12}, [GPU_NODE], Placement(12, 0.3333, 0, 1)),
        (True, {}, [CPU_NODE], Placement(1, 0, 0.01, 8)),
        (True, {"device": "cpu"}, [GPU_NODE], Placement(1, 0, 0.01, 16)),
        (False, {"device": "cuda"}, [GPU_NODE], Placement(4, 1, 0, 4)),
        (False, {"replicas": 3}, [GPU_NODE, CPU_NODE, {}], Placement(3, 0, 0.01, 4)),
        (False, {"replicas": 3, "threads": 4}, [CPU_NODE], Placement(3, 0, 2, 4)),
    ],
)
def test_what_replicas_ask_for(built_for_gpu, changes, nodes, expected):
    model = SimpleNamespace(built_for_gpu=built_for_gpu, has_state=False)
    assert place(model, options_for("", **changes), nodes) == expected
