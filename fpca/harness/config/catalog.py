"""Finding configs and studies: the user's own first, then the built-in ones."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from fpca.schema.keys import GROUPS
from fpca.schema.names import unknown

_SUFFIXES = (".yaml", ".yml")
_TARGET = re.compile(rb"""_target_['"]?\s*:\s*['"]?([^\s,'"{}#]+)""")


def built_in(name: str) -> Path:
    """Return the installed folder `name`, which is `conf`, `experiments` or `reports`."""
    return Path(str(files(f"fpca.{name}"))).resolve()


@dataclass(frozen=True)
class Catalog:
    """The options and studies that a command can use.

    `roots` are the user's folders. An earlier one wins over a later one, and all over the built-in.
    """

    roots: tuple[Path, ...]

    @classmethod
    def of(cls, folders: Iterable[Path] = ()) -> "Catalog":
        """Return the catalog of `folders` and the working directory, each with its `conf/`."""
        roots = []
        for folder in [*folders, Path()]:
            if not folder.is_dir():
                raise ValueError(f"There is no folder {folder} to take configs from.")
            roots += [folder.resolve(), (folder / "conf").resolve()]
        usable = (root for root in roots if root.is_dir() and root != built_in("conf"))
        return cls(tuple(dict.fromkeys(usable)))

    @property
    def python_path(self) -> tuple[Path, ...]:
        """The folders that may hold the Python files of the user's plug-ins."""
        folders = (root / group for root in self.roots for group in ("", *GROUPS))
        return tuple(folder for folder in folders if folder.is_dir())

    def primaries(self) -> set[Path]:
        """Return the user's files that are named like the built-in primary config."""
        return {path for root in self.roots if (path := root / "config.yaml").is_file()}

    def options(self, group: str) -> dict[str, Path]:
        """Return the YAML file of each option in `group`, by name."""
        return _yaml_files(root / group for root in (*self.roots, built_in("conf")))

    def option(self, group: str, name: object) -> Path:
        """Return the YAML file of the option `name` in `group`, or raise `ValueError`."""
        options = self.options(group)
        if not isinstance(name, str) or name not in options:
            raise ValueError(unknown(group, name, options))
        if options[name].suffix != ".yaml":
            raise ValueError(f"Rename {options[name]} to {name}.yaml: Hydra reads only that.")
        return options[name]

    def studies(self) -> dict[str, Path]:
        """Return the file of each study, by name."""
        own = (root / folder for root in self.roots for folder in ("", "experiments"))
        return _yaml_files([*own, built_in("experiments")])

    def targets(self) -> set[str]:
        """Return each `_target_` that the file of some option or study names."""
        folders = (root / name for root in self.roots for name in (*GROUPS, "experiments"))
        groups = (built_in("conf") / group for group in GROUPS)
        own = [*self.roots, *folders, *groups, built_in("experiments")]
        paths = (path for folder in own for path in _yaml_files([folder]).values())
        return {name.decode() for path in paths for name in _TARGET.findall(path.read_bytes())}

    def study(self, name: str) -> Path:
        """Return the file of the study that `name` names or is a path to."""
        path = Path(name).expanduser()
        if path.is_file():
            return path
        studies = self.studies()
        if name in studies:
            return studies[name]
        if path.suffix or len(path.parts) > 1:
            neighbours = map(str, _yaml_files([path.parent]).values())
            raise ValueError(unknown("study file", name, [*neighbours, *studies]))
        raise ValueError(unknown("study", name, studies))


def _yaml_files(folders: Iterable[Path]) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for folder in folders:
        for suffix in _SUFFIXES:
            for path in sorted(folder.glob(f"[!.]*{suffix}")):
                found.setdefault(path.stem, path)
    return found
