"""MLflow's web server on loopback, behind a page of ours that prepares the browser for it."""

import os
import signal
import socket
import subprocess
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from fpca.store.location import Location

HOST = "127.0.0.1"
_GRACE = 2
_LEAN = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "MLFLOW_ENABLE_AI_GATEWAY": "false"}
_CHART = "[data-testid=experiment-view-compare-runs-card] > div + div > div:first-child:has(+ div)"
_LONGER_LEGENDS = f"{_CHART} {{ height: calc(100% - 128px) }} {_CHART} + div {{ height: 112px }}"


def listen(port: int | None, usual: int) -> socket.socket:
    """Return a socket on loopback at `port` or, without one, at `usual` or else any free port."""
    for candidate in [port] if port else [usual, 0]:
        with suppress(OSError):
            return socket.create_server((HOST, candidate))
    raise ValueError(
        f"Port {port} is in use or not allowed. Without --port, fpca finds a free one."
    )


@contextmanager
def serving(location: Location, listener: socket.socket) -> Iterator[Callable[[], bool]]:
    """Serve the UI of the store at `location` on `listener`, and yield a test of whether it runs.

    It runs in a thread, which starts sooner than the command `mlflow server`. That takes private
    parts of MLflow, so the command stands in where they differ.
    """
    os.environ.update(_LEAN)
    try:
        running = _in_thread(_application(location), listener)
    except (ImportError, AttributeError, TypeError, FileNotFoundError):
        running = _by_command(location, listener)
    with running as is_alive:
        yield is_alive


def _application(location: Location) -> Any:
    """Return MLflow's application, with longer legends and with `entrance.html` before it."""
    with warnings.catch_warnings(action="ignore"):  # about the libraries that MLflow uses
        from mlflow.server import app, fastapi_app, handlers

    handlers.initialize_backend_stores(location.uri, location.uri, location.artifacts.as_uri())
    page = Path(str(app.static_folder), "index.html").read_text(encoding="utf-8")
    page = page.replace("</head>", f"<style>{_LONGER_LEGENDS}</style></head>")
    app.view_functions["serve"] = lambda: page
    mlflow = fastapi_app.create_fastapi_app(app)
    entrance = Path(__file__).with_name("entrance.html").read_bytes()

    async def application(scope: dict[str, Any], receive: Any, send: Any) -> None:
        if scope["type"] != "http" or scope["path"] != "/" or scope["query_string"]:
            return await mlflow(scope, receive, send)
        headers = [(b"content-type", b"text/html; charset=utf-8")]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        await send({"type": "http.response.body", "body": entrance})

    return application


@contextmanager
def _in_thread(application: Any, listener: socket.socket) -> Iterator[Callable[[], bool]]:
    import uvicorn

    server = uvicorn.Server(uvicorn.Config(application, log_config=None, log_level="critical"))
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    try:
        yield thread.is_alive
    finally:
        server.should_exit = server.force_exit = True
        thread.join(_GRACE)


@contextmanager
def _by_command(location: Location, listener: socket.socket) -> Iterator[Callable[[], bool]]:
    address = listener.getsockname()
    listener.close()
    options = ["--host", HOST, "--port", str(address[1]), "--workers", "1", "--no-serve-artifacts"]
    # A command line, which anyone can read, is no place for a database's password.
    stores = {"MLFLOW_BACKEND_STORE_URI": location.uri}
    stores["MLFLOW_DEFAULT_ARTIFACT_ROOT"] = location.artifacts.as_uri()
    process = subprocess.Popen(
        [sys.executable, "-m", "mlflow", "server", *options],
        env=os.environ | stores,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    try:
        while process.poll() is None:
            with suppress(OSError), socket.create_connection(address):
                break
            time.sleep(0.2)
        yield lambda: process.poll() is None
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGTERM)
        process.wait()
