"""One log line for each call, and the same as metrics."""

from __future__ import annotations

import json
import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from starfree.core.errors import InputError

if TYPE_CHECKING:
    from prometheus_client import Metric

    from starfree.service.pool import WorkerPool

log = logging.getLogger("starfree.service")

_BUCKETS = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300)


class Journal:
    """It records nothing of what a client sent."""

    def __init__(self) -> None:
        self._metrics: _Metrics | None = None

    def call(self, method: str, peer: str, code: str, start: float, **facts: object) -> None:
        seconds = time.monotonic() - start
        line = {"method": method, "peer": peer, "code": code, **facts, "seconds": f"{seconds:.4f}"}
        log.info(" ".join(f"{key}={_value(str(value))}" for key, value in line.items()))
        if self._metrics is not None:
            self._metrics.calls.labels(method, code).inc()
            self._metrics.seconds.labels(method).observe(seconds)

    def verdict(self, verdict: str) -> None:
        if self._metrics is not None:
            self._metrics.verdicts.labels(verdict).inc()

    @contextmanager
    def published(self, pool: WorkerPool, host: str, port: int) -> Iterator[int]:
        """Serve the metrics over HTTP, on the port that this gives."""
        from prometheus_client import start_http_server

        self._metrics = _Metrics(pool)
        try:
            server, _ = start_http_server(port, host, self._metrics.registry)
        except OSError as error:
            message = f"cannot serve metrics on port {port}: {str(error.strerror).lower()}"
            raise InputError(message) from None
        # Always Prometheus's own format: OpenMetrics forbids a counter's name without its suffix.
        app: Any = server.get_app()
        server.set_app(lambda request, respond: app(request | {"HTTP_ACCEPT": ""}, respond))
        with server:
            try:
                yield server.server_port
            finally:
                server.shutdown()


class _Metrics:
    """A Prometheus registry, and the metrics in it."""

    def __init__(self, pool: WorkerPool) -> None:
        from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

        registry = self.registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.calls = Counter(
            "starfree_requests", "Calls that have ended", ["method", "code"], registry=registry
        )
        self.verdicts = Counter(
            "starfree_verdicts", "Checks that have ended", ["verdict"], registry=registry
        )
        self.seconds = Histogram(
            "starfree_request_seconds",
            "The time of a call, waiting included",
            ["method"],
            registry=registry,
            buckets=_BUCKETS,
        )
        for name, text, read in (
            ("workers", "Jobs that can run at a time", lambda: pool.workers),
            ("workers_busy", "Jobs that run", lambda: pool.busy),
            ("queued", "Jobs that wait", lambda: max(0, pool.admitted - pool.busy)),
        ):
            Gauge(f"starfree_{name}", text, registry=registry).set_function(read)
        self._pool = pool
        registry.register(self)

    def collect(self) -> Iterator[Metric]:
        """The count of replaced workers: as a counter, and under its name without `_total`."""
        from prometheus_client.core import CounterMetricFamily, UnknownMetricFamily

        name, text = "starfree_workers_replaced", "Workers that have been replaced"
        yield CounterMetricFamily(name, text, self._pool.replaced)
        yield UnknownMetricFamily(name, text, self._pool.replaced)


def _value(text: str) -> str:
    return text if text.isprintable() and not set(text) & set(' "=') else json.dumps(text)
