"""What /metrics shows, in Prometheus's text format."""

import prometheus_client as prometheus

from ingot.serve._http import Response

_SECONDS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60)
_REQUESTS = (1, 2, 4, 8, 16, 32, 64, 128, 256)


class Metrics:
    def __init__(self, model: str) -> None:
        self._model = model
        self._registry = registry = prometheus.CollectorRegistry()
        self._requests = prometheus.Counter(
            "ingot_requests", "Inference requests, by HTTP status", ["model", "code"], registry=registry
        )

        def histogram(name: str, meaning: str, buckets: tuple[float, ...]) -> prometheus.Histogram:
            return prometheus.Histogram(name, meaning, ["model"], buckets=buckets, registry=registry).labels(model)

        def gauge(name: str, meaning: str) -> prometheus.Gauge:
            return prometheus.Gauge(name, meaning, ["model"], registry=registry).labels(model)

        self._request_seconds = histogram("ingot_request_seconds", "The time of each successful request", _SECONDS)
        self.engine_seconds = histogram("ingot_engine_seconds", "The time of each call of the engine", _SECONDS)
        self.batch_requests = histogram("ingot_batch_requests", "The requests in each call of the engine", _REQUESTS)
        self.lost_calls = prometheus.Counter(
            "ingot_lost_calls", "Calls whose replica was lost before it answered", ["model"], registry=registry
        ).labels(model)
        self._queued = gauge("ingot_queued_requests", "Requests that are being read, are waiting or are running")
        self._replicas = gauge("ingot_ready_replicas", "Replicas that can run the engine")

    def count_request(self, status: int, seconds: float) -> None:
        self._requests.labels(self._model, status).inc()
        if status == 200:
            self._request_seconds.observe(seconds)

    def page(self, queued: int, replicas: int) -> Response:
        self._queued.set(queued)
        self._replicas.set(replicas)
        content_type = "text/plain; version=0.0.4; charset=utf-8"
        return Response(prometheus.generate_latest(self._registry), headers={"content-type": content_type})
