"""Writing among a user's files: only what fpca wrote, and is unchanged, is replaced or removed.

A hidden record in each folder lists the digests of what was written there. It only grows, and a
line is added before its file, so neither a crash nor a second process can make it lose a file.
"""

import hashlib
import json
import os
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from pathlib import Path

from fpca.store.location import replacing

RECORD = ".fpca-written"


class Outputs:
    """The files that one writer keeps in a folder.

    The `owner` is who writes, such as the report of one study, and the files of another owner are
    left alone. The `folder` is made once something is written.
    """

    def __init__(self, folder: Path, owner: str) -> None:
        self.folder, self._owner = folder, owner
        self._digests: dict[str, list[str]] = {}
        record = folder / RECORD
        for line in record.read_bytes().splitlines() if record.is_file() else ():
            with suppress(ValueError, TypeError):  # a line that was cut short
                name, writer, written = json.loads(line)
                earlier = self._digests.pop(name, [])
                if writer == owner:
                    self._digests[name] = [*earlier, written]

    def may_replace(self, name: str, content: bytes) -> bool:
        """Return whether nothing is lost if `content` takes the place of the file `name`."""
        path = self.folder / name
        harmless = [hashlib.sha256(one).hexdigest() for one in (b"", content)]
        return not os.path.lexists(path) or digest(path) in harmless + self._digests.get(name, [])

    def strangers(self, files: dict[str, bytes]) -> list[str]:
        """Return the names of `files` that belong to something that this owner never wrote."""
        unknown = (name for name in files if name not in self._digests)
        return [name for name in unknown if not self.may_replace(name, files[name])]

    def write(self, files: dict[str, bytes]) -> dict[str, Path]:
        """Write the contents of `files`, by name, and return the path that each has got.

        Where a file may not be replaced, `NAME.new.SUFFIX` is written beside it.
        """
        placed, lines = {}, []
        for name, content in files.items():
            path, new = self.folder / name, hashlib.sha256(content).hexdigest()
            while not self.may_replace(path.name, content):
                path = path.with_suffix(f".new{path.suffix}")
            placed[name] = path
            if new not in self._digests.get(path.name, []):
                lines.append((path.name, self._owner, new))
        self._record(lines)
        with ExitStack() as drafts:  # a full disk then leaves all the earlier files
            for name, path in placed.items():
                drafts.enter_context(replacing(path)).write_bytes(files[name])
        return placed

    def remove_all_but(self, placed: dict[str, Path]) -> list[Path]:
        """Remove the owner's files but those just `placed`, and return the edited ones that stay.

        From then on, those belong to the user.
        """
        wanted = {*placed, *(path.name for path in placed.values())}
        # By the folder's own listing, since anyone may have written a path into the record.
        ours = (path for path in sorted(self.folder.iterdir()) if path.name in self._digests)
        left = [path for path in ours if path.name not in wanted]
        edited = [path for path in left if digest(path) not in self._digests[path.name]]
        for path in set(left) - set(edited):
            path.unlink()
        self._record((path.name, "", "") for path in left)
        return edited

    def _record(self, lines: Iterable[tuple[str, str, str]]) -> None:
        if text := "".join(f"\n{json.dumps(line)}" for line in lines):
            self.folder.mkdir(parents=True, exist_ok=True)
            flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_NOFOLLOW
            with open(os.open(self.folder / RECORD, flags, 0o666), "wb") as record:
                record.write(text.encode())


def digest(path: Path) -> str | None:
    """Return the SHA-256 of the plain file at `path`, or None for a link, a folder or the like."""
    if path.is_symlink() or not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
