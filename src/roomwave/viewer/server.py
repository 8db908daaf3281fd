"""Serving a session on loopback."""

import errno
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn

from roomwave.errors import InputError
from roomwave.viewer.app import create_app
from roomwave.viewer.session import Session

HOST = "127.0.0.1"
USUAL_PORT = 8740


@contextmanager
def serving(session: Session, port: int | None = None) -> Iterator[str]:
    """Serve the page from a thread, and yield its address. Without `port`: the usual one, or else any that is free."""
    with _listening(port) as listener:
        app = create_app(session)
        server = uvicorn.Server(uvicorn.Config(app, log_level="warning", ws="none", timeout_graceful_shutdown=2))
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        address = f"http://{HOST}:{listener.getsockname()[1]}/"
        thread.start()
        try:
            yield address
        finally:
            app.state.placing.stop()
            server.should_exit = True
            thread.join()
            session.drawings.close()


def _listening(port: int | None) -> socket.socket:
    try:
        listener = socket.create_server((HOST, USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return _listening(0)
        reason = "is in use" if error.errno == errno.EADDRINUSE else "cannot be used"
        raise InputError(f"Port {port} {reason}. Give another, or leave --port out.") from error
    # Connections inherit this. Without it, the end of an answer can wait 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
