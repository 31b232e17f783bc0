"""Where a store is, which may be a folder, a database or a server, and writing files there."""

import getpass
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlsplit

from filelock import BaseFileLock, FileLock

VARIABLE = "MLFLOW_TRACKING_URI"
FOLDER = "fpca-store"
_NETWORK = re.compile("nfs|lustre|gpfs|beegfs|ceph|gluster|cifs|smb|panfs|weka|afs|afp|sshfs")
_REMOTE = re.compile(r"(https?|(postgresql|mysql|mssql)(\+\w+)?)://")
_HOST_AND_PORT = re.compile(r"([^/]*@)?([\w.-]+|\[[\da-f:]+\]):\d+(/.*)?")
_OTHER_URI = re.compile(r"[^/]*:/|(arn|sqlite|https?|databricks[\w-]*|uc):|databricks(-uc)?$")


@dataclass(frozen=True)
class Location:
    """A store's address.

    Attributes
    ----------
    home
        The folder for logs and, unless an MLflow server keeps them, artifacts.
    database
        The SQLite file, or None for a server or a database on a server.
    address
        That server's URI. It is None where the environment names it, so that a location that is
        pickled for a cluster's jobs holds no password.
    """

    home: Path
    database: Path | None
    address: str | None = None

    @property
    def uri(self) -> str:
        """The tracking URI that MLflow's client takes."""
        if self.database:
            return sqlite_uri(self.database)
        if not (self.address or os.environ.get(VARIABLE)):
            raise ValueError(f"{VARIABLE} did not reach this job: export it to the cluster's jobs.")
        return self.address or os.environ[VARIABLE].strip()

    @property
    def is_server(self) -> bool:
        """Whether the store is behind an MLflow tracking server."""
        return not self.database and self.uri.startswith("http")

    @property
    def exists(self) -> bool:
        """Whether there is a store here. A server is taken to exist."""
        return not self.database or (self.database.is_file() and self.database.stat().st_size > 0)

    @property
    def artifacts(self) -> Path:
        """The folder of the runs' files, unless an MLflow server keeps them."""
        return self.home / "artifacts"

    @property
    def network_disk(self) -> str | None:
        """The type of the file system that holds the SQLite file, if machines share it."""
        import psutil

        kinds = {Path(disk.mountpoint): disk.fstype for disk in psutil.disk_partitions(all=True)}
        folders = self.database.parents if self.database else ()
        kind = next((kinds[folder] for folder in folders if folder in kinds), "")
        return kind if _NETWORK.search(kind) else None

    def locks(self) -> Path:
        """Return the folder of lock files, and make it if need be."""
        # For a server, on the node's own disk: a cluster's shared one may not have locks.
        private = Path(tempfile.gettempdir(), f"fpca-{getpass.getuser()}")
        folder = (self.home if self.database else private) / "locks"
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def lock(self, name: str) -> BaseFileLock:
        """Return the file lock of this `name`, not yet acquired."""
        return FileLock(self.locks() / name)

    def __str__(self) -> str:
        return str(self.database or redact(self.uri))


def locate(name: str | Path | None = None) -> Location:
    """Return the location of a store, without opening it.

    A file that ends in .db is an SQLite store, with `artifacts` beside it. An address such as
    `localhost:5000` is refused, so that it cannot become a folder by mistake.

    Parameters
    ----------
    name
        A folder, an SQLite file, or the URI of a server or a database. The default is the value of
        `MLFLOW_TRACKING_URI`, or else `./fpca-store`.
    """
    text = str(name or os.environ.get(VARIABLE, "").strip() or FOLDER)
    if text.startswith("sqlite:///"):
        database = Path(unquote(text.removeprefix("sqlite:///").partition("?")[0]))
        database = database.expanduser().resolve()
        return Location(database.parent, database)
    if _REMOTE.match(text):
        return Location(Path(FOLDER).resolve(), None, text if name else None)
    if text.startswith("file:"):
        parts = urlsplit(text)
        text = unquote(("" if parts.netloc == "localhost" else parts.netloc) + parts.path)
    elif not isinstance(name, Path):
        _refuse_address(text)
    path = Path(text).expanduser().resolve()
    if path.suffix == ".db":
        return Location(path.parent, path)
    return Location(path, path / "mlflow.db")


def sqlite_uri(database: Path) -> str:
    """Return the URI by which MLflow knows the SQLite file `database`."""
    import sqlalchemy  # slow, and only MLflow needs the URI

    return sqlalchemy.URL.create("sqlite", database=str(database)).render_as_string()


def redact(text: str) -> str:
    """Return `text` without the credentials of any URI in it."""
    text = re.sub(r"(?<=://)[^\s/]*(:\S*)?@", "", text)
    return re.sub(r"(?i)(password|pwd|token|secret)=[^\s&'\"]+", r"\1=***", text)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft to write, which takes the place of `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name[:200]}.{os.getpid()}.draft")
    try:
        yield draft
        if path.exists():
            draft.chmod(path.stat().st_mode)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _refuse_address(text: str) -> None:
    """Keep what was meant as an address from becoming a folder of that name."""
    if _HOST_AND_PORT.fullmatch(text):
        address = redact(f"http://{text}")
        raise ValueError(f"The address of a server needs its scheme, as in {address}.")
    if _OTHER_URI.match(text):
        raise ValueError(
            f"fpca cannot use the store {redact(text)!r}. Name a folder, sqlite:///FILE, "
            "an MLflow server (http://…) or a database (postgresql://…). "
            "For a folder of this name, begin it with ./"
        )
