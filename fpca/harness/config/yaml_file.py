"""Reading a YAML file, with errors that name the place and the cause."""

import re
from pathlib import Path
from typing import Any, cast

import yaml
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

MAX_BYTES = 2**20
_NUMBERS = re.compile(r"[\d\s,.:_\[\]eE+-]+")
_COLON = re.compile(r"\d:\d")
_LEADING_ZERO = re.compile(r"(?<![\d._eE])(?<![eE][+-])0\d+")
_THOUSANDS = re.compile(r"(?<![\d._])[1-9]\d{0,2}(,\d{3})+(?![\d._eE])")


def read(path: Path, quoted: type[str] = str) -> dict[Any, Any]:
    """Return the mapping in the YAML file at `path`, or raise `ValueError` with the cause.

    Each text in quotes gets the type `quoted`.
    """
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} is larger than the limit of 1 MB for a config.")
    try:
        with path.open("rb") as file:
            content = OmegaConf.to_container(OmegaConf.load(file))
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        problem = f"{error.problem}."
        if "\\t" in problem:
            problem = "YAML allows no tab here: use spaces."
        elif "\N{NO-BREAK SPACE}".encode() in path.read_bytes():
            problem += " The file holds a no-break space, as pasted text may: type a plain one."
        raise ValueError(f"{path}, line {mark.line + 1 if mark else '?'}: {problem}") from error
    except yaml.YAMLError as error:
        raise ValueError(f"{path} is not text in UTF-8: save it in that encoding.") from error
    except (OmegaConfBaseException, OSError) as error:
        raise ValueError(f"{path}: {str(error).splitlines()[0]}") from error
    if not isinstance(content, dict):
        raise ValueError(f"{path} must hold `key: value` lines, not a list.")
    tree = yaml.compose(path.read_bytes(), yaml.SafeLoader)
    return cast(dict[Any, Any], _as_typed(path, tree, content, quoted))


def check_numerals(text: str, *, in_yaml: bool) -> None:
    """Raise `ValueError` if `text`, one number or several, is ambiguous. Other text passes.

    If it is read `in_yaml`, 010 would be taken for 8, and 1:5 for 65.
    """
    if not _NUMBERS.fullmatch(text):
        return
    groups = [found[0] for found in _THOUSANDS.finditer(text)]
    # In 100,200 the comma may well separate two numbers. It hardly does in 1,024, nor in a list
    # whose other commas are followed by a space.
    for group in groups:
        if ",0" in group or re.search(r",\s", text):
            raise ValueError(
                f"{group} could be one number or several: write {group.replace(',', '')} "
                f"or {group.replace(',', ', ')}."
            )
    if in_yaml and _COLON.search(text):
        raise ValueError(
            f"YAML reads {text} in base 60: write a range as range(A,B), and put text in quotes."
        )
    if in_yaml and (padded := _LEADING_ZERO.search(text)):
        raise ValueError(
            f"YAML reads numbers that start with 0, such as {padded[0]}, in base 8: "
            "leave the zero out, or put text in quotes."
        )


def _as_typed(path: Path, node: yaml.Node | None, value: Any, quoted: type[str]) -> Any:
    """Return the `value` of a `node`, after looking at how it was typed, which it does not show."""
    text = ""
    if isinstance(node, yaml.MappingNode) and isinstance(value, dict):
        yaml.constructor.SafeConstructor().flatten_mapping(node)  # takes in each `<<: *anchor`
        parts = {key.value: part for key, part in node.value}
        return {key: _as_typed(path, parts.get(str(key)), value[key], quoted) for key in value}
    if isinstance(node, yaml.ScalarNode):
        if node.style in ("'", '"') and isinstance(value, str):
            return quoted(value)
        text = "" if node.style else node.value
    elif isinstance(node, yaml.SequenceNode):
        is_plain = all(isinstance(item, yaml.ScalarNode) and not item.style for item in node.value)
        if node.flow_style and is_plain:
            text = (node.start_mark.buffer or "")[node.start_mark.pointer : node.end_mark.pointer]
    try:
        check_numerals(text, in_yaml=True)
    except ValueError as error:
        raise ValueError(f"{path}, line {node and node.start_mark.line + 1}: {error}") from None
    if isinstance(node, yaml.SequenceNode):
        return [_as_typed(path, *pair, quoted) for pair in zip(node.value, value, strict=True)]
    return value
