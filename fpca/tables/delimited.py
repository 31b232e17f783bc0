"""Reading a table from a text file, as people, spreadsheets, NumPy and R save it."""

import bz2
import csv
import gzip
import io
import itertools
import lzma
import re
import statistics
import warnings
import zipfile
import zlib
from pathlib import Path
from typing import IO, Any

import pandas as pd

from fpca.tables.columns import MAX_BYTES, MISSING, NUMERAL, check_size, loosely

_SEPARATORS = ";\t|, "  # the first wins a tie
_TOP_LINES = 100
_OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


def read(path: Path, target: str | None, decimal_comma: bool = False) -> pd.DataFrame:
    """Return the table in a UTF-8 text file, indexed by line number and without its empty rows.

    The header is the line that names the column `target`, and whatever stands above it is a title.
    Without a header, the columns are named by the integers from 1. A first column that the header
    leaves out, as pandas and R do with their row labels, gets the empty name. The file may be
    packed as .gz, .bz2, .xz or .zip.
    """
    try:
        with io.TextIOWrapper(_unpacked(path), "utf-8-sig") as file, warnings.catch_warnings():
            file.buffer.seek(MAX_BYTES)  # a small archive can hold any amount of text
            check_size(MAX_BYTES + len(file.buffer.read(1)))
            file.seek(0)
            skipped, separator, names = _layout(list(itertools.islice(file, _TOP_LINES)), target)
            file.seek(0)
            for _ in range(skipped):
                file.readline()
            warnings.simplefilter("error", pd.errors.ParserWarning)
            # Early releases of pandas need this key to round correctly, and late ones warn of it.
            warnings.filterwarnings("ignore", ".*float_precision")
            frame = pd.read_csv(
                file,
                sep=r"\s+" if separator == " " else separator,
                # One more column than the header has shows a row that is too long.
                names=range(len(names) + 1),
                index_col=False,
                skip_blank_lines=False,
                skipinitialspace=True,
                decimal="," if decimal_comma else ".",
                float_precision="round_trip",
                keep_default_na=False,
                na_values=MISSING,
                low_memory=False,
            )
    except UnicodeDecodeError as error:
        raise ValueError("It is not UTF-8 text: save it as CSV UTF-8, or as Parquet.") from error
    except (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise ValueError(f"It cannot be unpacked: {error}") from error
    except (pd.errors.ParserError, pd.errors.ParserWarning, csv.Error) as error:
        if "fields" not in str(error) and "Length of header" not in str(error):
            raise ValueError(f"It is not a table: {error}") from error
        below = re.search(r"line (\d+)", str(error))
        raise ValueError(_too_long(skipped + int(below[1] if below else 1))) from error
    frame = frame.set_axis(frame.index + skipped + 1).rename_axis("line").dropna(how="all")
    for i, name in enumerate([*names, ""]):
        if i and name == "" and (first := frame[i].first_valid_index()) is not None:
            raise ValueError(_too_long(first))
    kept = [i for i, name in enumerate(names) if name != "" or frame[i].notna().any()]
    return frame[kept].set_axis([names[i] for i in kept], axis="columns")


def _unpacked(path: Path) -> IO[bytes]:
    """Open the file for reading, through the decompressor that its ending names."""
    if (ending := path.suffix.lower()) != ".zip":
        return _OPENERS.get(ending, open)(path, "rb")  # type: ignore[no-any-return]
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not re.search("^__MACOSX/|/$", name)]
        if len(names) != 1:
            raise ValueError(f"It holds {len(names)} files: unpack it, and name one of them.")
        try:
            return archive.open(names[0])
        except RuntimeError as error:  # a password, or an unknown method
            raise zipfile.BadZipFile(error) from error


def _layout(lines: list[str], target: str | None) -> tuple[int, str, list[str] | list[int]]:
    """Return the number of lines above the values, their separator, and the columns' names.

    No library's sniffer serves. Those of `csv`, pandas and DuckDB lose their way at a title or at
    NumPy's header, and CleverCSV at decimal commas between spaces.
    """
    is_numbered = (target or "").isdigit()

    def is_named_in(fields: list[str]) -> bool:
        return bool(target) and not is_numbered and loosely(target) in map(loosely, fields)

    def merit(separator: str) -> tuple[bool, bool, float]:
        """Judge by the typical line, so that the words of a title tip nothing."""
        split = [row for line in lines if len(row := _fields(line, separator)) > 1]
        splits_most = 2 * len(split) > len(lines)
        counts = [sum(_are_numerals([one for one in row if " " not in one])) for row in split]
        numerals = statistics.median(counts or [-1])
        return splits_most and any(map(is_named_in, split)), splits_most, numerals

    separator = max(_SEPARATORS, key=merit)
    rows = {i: row for i, line in enumerate(lines) if len(row := _fields(line, separator)) > 1}
    if not rows:
        raise ValueError("No line near its top has two or more columns.")
    width = statistics.mode(map(len, reversed(rows.values())))
    full = [i for i in rows if len(rows[i]) >= width and not lines[i].startswith("#")]
    start = next((i for i in full if _are_values(rows[i], [rows[j] for j in full if j > i])), None)
    if start is not None and is_numbered and int(target or 0) > width and target in rows[start]:
        return start + 1, separator, rows[start]  # the names are numbers, such as years
    heads = {i: _names(line, separator) for i, line in enumerate(lines)}
    found = [i for i, names in heads.items() if len(names) > 1 and is_named_in(names)] or [
        i
        for i, names in heads.items()
        if width - 1 <= len(names) <= width and (start is None or i < start)
        # To a user who gives a column's number, a line after # is a remark.
        if not (is_numbered and lines[i].startswith("#") and target not in names)
    ]
    if not found:
        return start or 0, separator, list(range(1, width + 1))
    header = max((i for i in found if start and i < start), default=found[0])
    names, body = heads[header], [rows[i] for i in rows if i > header]
    if len(names) == width - 1 and _start_with_labels(body, separator):
        names = ["", *names]
    return header + 1, separator, names


def _fields(line: str, separator: str) -> list[str]:
    """Return the line's fields, up to the last that is not empty."""
    text = line.replace("\t", " ").strip() if separator == " " else line
    read = next(csv.reader([text], delimiter=separator, skipinitialspace=True), [])
    fields = [field.strip() for field in read]
    while fields and not fields[-1]:
        fields.pop()
    return fields


def _names(line: str, separator: str) -> list[str]:
    """Return the line as a header. NumPy puts a # before it, and does not set its separator."""
    if not line.startswith("#"):
        return _fields(line, separator)
    readings = (_fields(line[1:], one) for one in separator.strip(" ") + _SEPARATORS)
    return next((names for names in readings if len(names) > 1), [])


def _are_numerals(fields: list[str]) -> list[bool]:
    return [bool(NUMERAL.fullmatch(field)) for field in fields]


def _are_values(fields: list[str], below: list[list[str]]) -> bool:
    """Return whether the `fields` are like the rows `below`, and so are values and not names."""
    filled, numerals = [field for field in fields if field], _are_numerals(fields)
    if filled == [str(i) for i in range(len(filled))]:  # pandas' own names
        return False
    if not any(numerals):
        recurring = sum(field in column for field, *column in zip(fields, *below, strict=False))
        return 2 * recurring > len(fields)
    pairs = zip(fields, numerals, _are_numerals(below[0] if below else []), strict=False)
    return not any(
        is_below and not is_one and field not in MISSING for field, is_one, is_below in pairs
    )


def _start_with_labels(rows: list[list[str]], separator: str) -> bool:
    """Return whether the first fields are R's row labels, which are distinct and not fractions."""
    labels = [row[0] for row in rows]
    # Between commas, whole numbers in one column too many may come from a decimal comma.
    if separator == "," and all(field.lstrip("-").isdigit() for row in rows for field in row):
        return False
    has_fraction = any(re.fullmatch(r"-?0?[.,]\d+|-.*|.*[.,]\d\d+", label) for label in labels)
    return len(set(labels)) == len(labels) and not has_fraction


def _too_long(line: object) -> str:
    return (
        f"Line {line} has a value in a column that the header does not name. Give each column a "
        "name, and if its numbers hold commas, save the file with semicolons between the columns."
    )
