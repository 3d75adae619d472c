"""Running the application under uvicorn."""

import logging.config
import os
import socket
import sys
import tempfile
from contextlib import closing

import uvicorn
from uvicorn.supervisors import Multiprocess

from thenar.errors import ThenarError
from thenar.gallery.service import Service
from thenar.monitoring import SHARED_METRICS, log, logging_config
from thenar.settings import Settings

SHUTDOWN_SECONDS = 20


def serve(settings: Settings, host: str, port: int, workers: int) -> None:
    """Whatever can stop the start is tried here first, so that it makes one clear message."""
    logs = logging_config(settings.log_level)
    logging.config.dictConfig(logs)
    with _listen(host, port) as listener, tempfile.TemporaryDirectory(prefix="thenar-metrics-") as metrics:
        with closing(Service(settings)) as service:
            _announce(settings, listener, made_key=service.prepare())
        config = uvicorn.Config(
            "thenar.api.app:create_app",
            factory=True,
            workers=workers,
            log_config=logs,
            access_log=False,
            server_header=False,
            ws="none",
            timeout_graceful_shutdown=SHUTDOWN_SECONDS,
            timeout_worker_healthcheck=60,
        )
        if workers > 1:
            os.environ[SHARED_METRICS] = metrics
            Multiprocess(config, sockets=[listener]).run()
        else:
            uvicorn.Server(config).run(sockets=[listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        detail = (
            f"Cannot listen on {host} port {port}: {os.strerror(error.errno or 0)}. Choose another --port or --host."
        )
        raise ThenarError("cannot_listen", detail) from None


def _announce(settings: Settings, listener: socket.socket, made_key: str | None) -> None:
    host, port = listener.getsockname()[:2]
    url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    key_file = settings.admin_key_file if settings.admin_key is None and settings.admin_key_file.exists() else None
    log.info("listening", extra={"url": url, "admin_key_file": key_file and str(key_file)})
    if sys.stdout.isatty():
        print(f"\nThenar is at {url}")
        if made_key:
            print(f"Admin key: {made_key}")
        if key_file:
            print(f"The admin key is in {key_file}")
        print(flush=True)
