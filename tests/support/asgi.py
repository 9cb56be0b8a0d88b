"""Serves an ASGI app on loopback, in a thread of its own."""

import socket
import threading
from contextlib import contextmanager


@contextmanager
def serving_asgi(app):
    """Gives the server's URL."""
    import uvicorn

    server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=1))
    # The socket listens already, so a client that comes before the server has started waits for it.
    with socket.create_server(("127.0.0.1", 0)) as listening:
        thread = threading.Thread(target=server.run, args=([listening],), daemon=True)
        thread.start()
        try:
            yield f"http://127.0.0.1:{listening.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()
