"""TLS for the clusters that distrec starts. Whoever can talk to a scheduler or a worker can run code as its owner."""

import ssl
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from distributed import Security

PRELOAD = f"import ssl, {__name__} as tls; ssl.SSLContext.sslsocket_class = tls.Socket"
"""Gives a worker's or a nanny's process the sockets that `independent_connections` gives the driver's."""


@contextmanager
def temporary_keys(parent: Path | None = None) -> Iterator[Security]:
    """Keys made for one run, in a private folder that ends with the block.

    Dask's own temporary keys pass through files that others may be able to read.
    """
    made = Security.temporary()
    with tempfile.TemporaryDirectory(prefix="distrec-keys-", dir=parent) as folder:
        files = {kind: Path(folder, f"{kind}.pem") for kind in ("cert", "key")}
        for kind, file in files.items():
            file.touch(0o600)
            file.write_text(made.get_tls_config_for_role("worker")[kind])
        paths = {f"tls_{role}_{kind}": str(files[kind]) for role in ("client", "scheduler", "worker") for kind in files}
        yield Security(require_encryption=True, tls_ca_file=str(files["cert"]), **paths)


class Socket(ssl.SSLSocket):
    """Python leaves a broken connection's error in OpenSSL's queue for the thread, where it breaks a healthy one.

    So with OpenSSL 3.6, a killed worker would cut the driver off from its own scheduler (python/cpython#148594).
    """

    def read(self, *arguments: Any, **options: Any) -> Any:
        with self._leaving_no_error():
            return super().read(*arguments, **options)

    def send(self, *arguments: Any, **options: Any) -> int:
        with self._leaving_no_error():
            return super().send(*arguments, **options)

    def do_handshake(self, block: bool = False) -> None:
        with self._leaving_no_error():
            super().do_handshake(block)

    @contextmanager
    def _leaving_no_error(self) -> Iterator[None]:
        try:
            yield
        except (ssl.SSLWantReadError, ssl.SSLWantWriteError):
            raise
        except OSError:
            # Python empties the queue only when it makes a connection.
            self.context.wrap_bio(ssl.MemoryBIO(), ssl.MemoryBIO(), self.server_side, self.server_hostname)
            raise


@contextmanager
def independent_connections() -> Iterator[None]:
    """Within the block, new TLS connections do not break with one another."""
    earlier = ssl.SSLContext.sslsocket_class
    ssl.SSLContext.sslsocket_class = Socket
    try:
        yield
    finally:
        ssl.SSLContext.sslsocket_class = earlier
