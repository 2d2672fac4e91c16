"""`starfree serve`."""

from __future__ import annotations

import asyncio
import logging
import os
import time
from argparse import Namespace

from starfree.cli.outcome import YES, Output
from starfree.core.errors import InputError
from starfree.core.options import CHECKS, Options
from starfree.runtime.cores import cores


def serve(arguments: Namespace) -> Output:
    os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")  # workers are spawned
    from starfree.service import server
    from starfree.service.access import Access
    from starfree.service.credentials import TOKEN_VARIABLE

    caps = {name: getattr(arguments, name) for name in ("timeout", "memory", "jobs")}
    settings = server.Settings(
        access=Access.of(
            arguments.host,
            token_file=arguments.token_file,
            tls_cert=arguments.tls_cert,
            tls_key=arguments.tls_key,
            tls_client_ca=arguments.tls_client_ca,
            insecure=arguments.insecure,
        ),
        port=arguments.port,
        metrics_port=arguments.metrics_port,
        workers=arguments.workers or cores(),
        queue=arguments.queue,
        caps=Options.of(caps, CHECKS),
        grace=arguments.grace,
    )
    logging.Formatter.converter = time.gmtime
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%Y-%m-%dT%H:%M:%SZ")
    logging.getLogger("starfree").setLevel(logging.INFO)
    os.environ.pop(TOKEN_VARIABLE, None)  # the workers have no need of it
    asyncio.run(server.serve(settings, _announce))
    return Output(YES)


def _announce(text: str) -> None:
    try:
        print(text, flush=True)
    except OSError as error:
        raise InputError(f"cannot write the output: {error}") from None
