"""What is joined, what is kept apart, and what happens when too much piles up."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from served_models import WEIGHTS
from servers import wait_for, without_ray

IN_FLIGHT = 2


def pile_up(client, requests, meanwhile=lambda: None):
    """Sends them in order while the engine is held, after some that take up all the calls in flight."""
    client.gate.clear()
    client.reach_batcher.reset_mock()
    with ThreadPoolExecutor(len(requests) + IN_FLIGHT) as pool:
        answers = []
        try:
            for inputs in requests[:1] * IN_FLIGHT + requests:
                answers.append(pool.submit(client.predict, inputs=inputs))
                wait_for(lambda: client.reach_batcher.await_count == len(answers))
            assert client.metric("ingot_queued_requests") == len(answers)
            meanwhile()
        finally:
            client.gate.set()
    return [answer.result() for answer in answers[IN_FLIGHT:]]


def calls_of(client):
    return client.metric("ingot_batch_requests_count") - IN_FLIGHT


def test_waiting_requests_are_joined_up_to_the_limit(engine_file):
    requests = [[0], [1, 2, 3], [4, 5], [6], list(range(9)), [7]]
    with without_ray(engine_file("lookup"), max_batch_size=5) as client:
        answers = pile_up(client, requests)
        assert calls_of(client) == 3
    assert answers == [(200, {"outputs": WEIGHTS[index].tolist()}) for index in requests]


def test_a_request_that_fails_leaves_the_others_in_its_batch_alone(engine_file):
    requests = [[i] for i in range(8)]
    requests[5] = [1, 999]
    with without_ray(engine_file("lookup")) as client:
        answers = pile_up(client, requests)
        assert calls_of(client) == 7
    status, refusal = answers.pop(5)
    assert status == 400 and "look_up" in refusal["error"]
    assert answers == [(200, {"outputs": WEIGHTS[[i]].tolist()}) for i in range(8) if i != 5]


def test_only_requests_that_agree_beyond_their_rows_are_joined(engine_file):
    requests = [
        {"x": [[i] * width], "scale": scale} for i in (1, 2, 3) for width, scale in [(2, 2), (3, 2), (2, 5), (0, 2)]
    ]
    with without_ray(engine_file("scaled")) as client:
        answers = pile_up(client, requests)
        assert calls_of(client) == 4
    assert answers == [(200, {"outputs": np.multiply(r["x"], r["scale"]).tolist()}) for r in requests]


def test_requests_with_uneven_inputs_cannot_even_each_other_out(engine_file):
    requests = [{"x": [[0] * 48] * rows, "shift": [[0] * 40] * (5 - rows)} for rows in (2, 3)]
    with without_ray(engine_file("dense")) as client:
        good = {"x": [[0] * 48], "shift": [[0] * 40]}
        assert [status for status, _ in pile_up(client, [good, *requests])] == [200, 400, 400]


def test_rows_that_may_mix_are_joined_only_on_the_users_word(engine_file):
    requests = [[[0, 0]], [[2, 4]]]
    with without_ray(engine_file("centered")) as client:
        assert pile_up(client, requests) == [(200, {"outputs": [[0, 0]]})] * 2
    with without_ray(engine_file("centered"), batching="on") as client:
        assert pile_up(client, requests) == [(200, {"outputs": [[-1, -2]]}), (200, {"outputs": [[1, 2]]})]


def test_outputs_that_cannot_be_split_are_computed_apart(engine_file):
    with without_ray(engine_file("total"), batching="on") as client:
        assert pile_up(client, [[1, 2], [4]]) == [(200, {"outputs": 3}), (200, {"outputs": 4})]


def test_batching_can_be_turned_off(engine_file):
    with without_ray(engine_file("lookup"), batching="off") as client:
        pile_up(client, [[1], [2], [3]])
        assert calls_of(client) == 3


def test_overload_is_refused_at_once_and_passes(engine_file):
    def overload():
        status, refusal = client.predict(inputs=[0])
        assert status == 503 and "--max-queue" in refusal["error"]
        assert client.request("/v2/health/ready")[0] == 200

    with without_ray(engine_file("lookup"), max_queue=IN_FLIGHT + 3) as client:
        assert [status for status, _ in pile_up(client, [[1], [2], [3]], overload)] == [200] * 3
        assert client.predict(inputs=[0])[0] == 200
        assert client.metric("ingot_requests_total", code="503") == 1


def test_large_bodies_overload_sooner(engine_file):
    def overload():
        status, refusal = client.predict(inputs=large)
        assert status == 503 and "--max-request-bytes" in refusal["error"]

    large = [1] * 330
    with without_ray(engine_file("lookup"), max_request_bytes=1024) as client:
        assert {status for status, _ in pile_up(client, [large] * (16 - IN_FLIGHT), overload)} == {200}
        assert client.predict(inputs=large)[0] == 200


def test_a_request_that_timed_out_never_runs(engine_file):
    with without_ray(engine_file("lookup"), timeout=0.2) as client:
        client.gate.clear()
        for _ in range(IN_FLIGHT + 2):
            status, refusal = client.predict(inputs=[0])
            assert status == 503 and "--timeout" in refusal["error"]
        client.gate.set()
        wait_for(lambda: client.metric("ingot_queued_requests") == 0)
        assert calls_of(client) == 0
