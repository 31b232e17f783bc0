"""What the store keeps of a run.

Curves and parameters are ordinary MLflow metrics and parameters. Beside them each record below is
JSON in the run's tags. Tags are written in one transaction, keep NaN, infinity and types, and come
back with the list of runs, so a study is read without asking for a single metric's history.

- `cell` holds the cell's identity, its settings, and its method's name and class.
- `plan` holds what the latest command asked for, and `versions` the digests of what the run used.
- `point.N` holds the outcome of the fit at n = N.

The tag of a record is `mlflow.fpca.NAME/0`, and a long one goes on in `/1`, `/2` and so on.
"""

import json
import re
import zlib
from collections import defaultdict
from dataclasses import asdict, dataclass, field
from typing import Any

from fpca.store.plan import Plan, Point, Scalar
from fpca.store.upgrade import unmarked, upgraded

FORMAT = 3
PREFIX = "mlflow.fpca."  # the UI hides tags that start with "mlflow."
FORMAT_TAG, PORTABLE, GIVEN = (PREFIX + name for name in ("format", "portable", "description"))
OWNER, HEARTBEAT, FORCED = (PREFIX + name for name in ("owner", "heartbeat", "forced"))
REDONE, MERGED, SHOWN, LISTED = (PREFIX + name for name in ("redone", "merged", "shown", "listed"))
TASK, MACHINE, BATCH = (PREFIX + name for name in ("task", "machine", "batch"))
"""A few values of a user's task, where the run was computed, and which runs vouch for it."""
LASTING = (FORCED, REDONE, TASK, MACHINE, BATCH)
"""The marks that go with a run into another store."""
DRAWN, SUMMED_UP = PREFIX + "drawn", PREFIX + "summed_up"
"""Which of a run's traces the UI charts, and the checksums of a study's summaries."""
_MARKS = (*LASTING, OWNER, HEARTBEAT, MERGED, SHOWN, LISTED, DRAWN)
DESCRIPTION = "mlflow.note.content"
MAX_TEXT = 5000
"""The longest tag or parameter that every MLflow backend takes."""
MAX_NAME = 250

_WARNING = re.compile(r"^\((failed|replaced)\) ")


@dataclass(frozen=True)
class Experiment:
    """A study as MLflow knows it. Its `tags` hold its description, format and saved views."""

    id: str
    name: str
    tags: dict[str, str]

    @property
    def format(self) -> int:
        """The latest format of its records, or 0 if fpca has never written to it."""
        return int(self.tags.get(FORMAT_TAG, 0))

    @property
    def description(self) -> str:
        """The study's description, without the summary that fpca adds to it."""
        return self._paragraphs(ours=False)

    @property
    def summary(self) -> str:
        """What fpca has added to the description that the UI shows."""
        return self._paragraphs(ours=True)

    def _paragraphs(self, ours: bool) -> str:
        known = self.tags.get(SUMMED_UP, "").split()
        found = unmarked(self.tags.get(DESCRIPTION, "")).split("\n\n")
        return "\n\n".join(one for one in found if (checksum(one.strip()) in known) == ours).strip()


@dataclass(frozen=True)
class Cell:
    """One configuration with one seed.

    Attributes
    ----------
    key
        Its identity. Cells with equal keys give equal numbers.
    code
        A digest that is equal for all cells whose results may share a series.
    settings
        Its config, with dotted keys. A key that ends in `.code` or `sha256` holds the digest of a
        plug-in or of a file.
    facts
        What follows from the settings: the method's name and class, and what it was told.
    versions
        The digest of each module and file that it is known to need before it runs.
    format
        The format of the store in which it was first recorded.
    """

    key: str
    code: str
    settings: dict[str, Scalar]
    facts: dict[str, Scalar] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)
    format: int = FORMAT

    @property
    def loss_scale(self) -> Scalar:
        """What its test loss is divided by: the target's "variance" or its "second moment"."""
        return self.facts.get("loss_scale", "variance")


@dataclass
class Run:
    """The stored state of one cell.

    Attributes
    ----------
    id
        MLflow's identifier.
    title
        Its name in the UI, which begins with a mark if it has failed or is replaced.
    status
        MLflow's status: SCHEDULED, RUNNING, FINISHED, FAILED or KILLED.
    created
        When it was entered in the store, in milliseconds since 1970.
    artifact_uri
        Where its files are.
    cell
        What it computes.
    plan
        What the latest command asked of it.
    points
        The outcome at each n so far.
    versions
        The digest of each module and file that it has used.
    is_deleted
        Whether someone has deleted it in MLflow.
    marks
        Its hidden tags that hold no record, such as its owner and which `--force` made it.
    """

    id: str
    title: str
    status: str
    created: int
    artifact_uri: str
    cell: Cell
    plan: Plan
    points: dict[int, Point]
    versions: dict[str, str] = field(default_factory=dict)
    is_deleted: bool = False
    marks: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(
        cls, tags: dict[str, str], stage: str, id: str, name: str, status: str, at: int, uri: str
    ) -> "Run":
        """Return the run that MLflow describes by `tags`, its lifecycle `stage` and the rest."""
        records = upgraded(_decode(tags), tags.get("overrides", ""))
        cell, plan = Cell(**records.pop("cell")), Plan(**records.pop("plan"))
        versions = cell.versions | records.pop("versions", {})
        points = {record["n"]: Point(**record) for record in records.values()}
        marks = {key: tags[key] for key in _MARKS if key in tags}
        is_deleted = stage == "deleted"
        return cls(id, name, status, at, uri, cell, plan, points, versions, is_deleted, marks)

    @property
    def name(self) -> str:
        """Its name, without the mark of a failed or replaced run."""
        return _WARNING.sub("", self.title)

    def age(self) -> tuple[int, str]:
        """Return the key that sorts runs by when they were made."""
        return self.created, self.id

    def corrects(self, other: "Run") -> bool:
        """Return whether it was made after `other`, in order to compute its cell once more."""
        return (FORCED in self.marks or REDONE in self.marks) and self.created > other.created

    def fulfils(self, plan: Plan) -> bool:
        """Return whether the run has ended with everything that `plan` asks for."""
        return self.status == "FINISHED" and not plan.left(self.points)

    @property
    def state(self) -> str:
        """One of finished, failed, interrupted, running and pending."""
        if self.fulfils(self.plan):
            return "finished"
        states = {"RUNNING": "running", "FAILED": "failed", "KILLED": "interrupted"}
        return states.get(self.status, "pending")

    @property
    def has_pending(self) -> bool:
        """Whether some planned n has not been tried."""
        return "pending" in self.plan.statuses(self.points).values()


def checksum(value: object) -> str:
    """Return a few characters that change whenever `value` does."""
    return f"{zlib.crc32(json.dumps(value, sort_keys=True).encode()):08x}"


def is_ours(tags: dict[str, str]) -> bool:
    """Return whether the run with these `tags` is a cell of fpca's."""
    return f"{PREFIX}cell/0" in tags


def encode(record: Cell | Plan | Point) -> dict[str, str]:
    """Return the tags that hold `record`."""
    name = f"point.{record.n}" if isinstance(record, Point) else type(record).__name__.lower()
    return _pieces(name, asdict(record))


def encode_versions(versions: dict[str, str]) -> dict[str, str]:
    """Return the tags that hold the `versions` of the modules and files that a run has used."""
    return _pieces("versions", versions)


def _pieces(name: str, value: Any) -> dict[str, str]:
    text = json.dumps(value, separators=(",", ":"))
    # MLflow cuts a long batch of tags into several. The first piece is written last, and counts.
    starts = reversed(range(0, len(text), MAX_TEXT))
    return {f"{PREFIX}{name}/{at // MAX_TEXT}": text[at : at + MAX_TEXT] for at in starts}


def _decode(tags: dict[str, str]) -> dict[str, Any]:
    pieces: dict[str, dict[int, str]] = defaultdict(dict)
    for key, value in tags.items():
        name, _, index = key.removeprefix(PREFIX).partition("/")
        if index and key.startswith(PREFIX):
            pieces[name][int(index)] = value
    # raw_decode stops at the record's end, before any piece left from a longer, earlier one.
    decoder = json.JSONDecoder()
    return {
        name: decoder.raw_decode("".join(parts[i] for i in sorted(parts)))[0]
        for name, parts in pieces.items()
        if 0 in parts
    }
