"""Everything that fpca asks of Hydra. No other module imports it.

Configs are composed through Hydra's documented Compose API. Two further parts are those that Hydra
offers to sweeper and launcher plug-ins: its override parser and its `HydraConfig`. Hydra keeps
them within a minor version, which `pyproject.toml` therefore fixes.
"""

import itertools
import math
import os
from collections.abc import Iterator, Sequence
from contextlib import chdir, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from hydra import compose as hydra_compose
from hydra import initialize_config_dir
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Glob, QuotedString, RangeSweep
from hydra.core.utils import configure_log, env_override
from hydra.errors import HydraException, MissingConfigException
from omegaconf import DictConfig, OmegaConf, read_write
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from fpca.harness.spec import mapped
from fpca.schema.names import unknown

_PRIMARY = "fpca_config"  # a user's unrelated config.yaml must not take its place


class NotInGrammar(ValueError):
    """The text is not a value in Hydra's override grammar."""


def compose(primary: dict[str, Any], folders: Sequence[Path], choices: Sequence[str]) -> DictConfig:
    """Return the config, with its `hydra` node, that `primary` and the `choices` make.

    `folders` hold the config groups, and an earlier one wins. Each choice reads `group=option`.
    """
    first, *others = folders
    node = {**primary["hydra"], "searchpath": [f"file://{folder}" for folder in others]}
    ConfigStore.instance().store(_PRIMARY, primary | {"hydra": node})
    with initialize_config_dir(str(first), version_base="1.3"):
        try:
            return hydra_compose(_PRIMARY, list(choices), return_hydra_config=True)
        except MissingConfigException as error:
            group, _, name = str(error.missing_cfg_file).rpartition("/")
            if not (group and error.options):
                raise
            hint = " It comes with the extra `slurm`." if name.startswith("submitit_") else ""
            raise ValueError(unknown(group, name, error.options) + hint) from error


def activate(config: DictConfig) -> None:
    """Let `${hydra:...}` refer to the `hydra` node of `config`."""
    HydraConfig.instance().set_config(config)


@contextmanager
def as_a_guest() -> Iterator[None]:
    """Set aside what Hydra holds for the caller, who may be a Hydra application too."""
    loader, running = GlobalHydra.instance(), HydraConfig.instance()
    before = loader.hydra, running.cfg
    loader.clear()
    try:
        yield
    finally:
        GlobalHydra.instance().hydra, HydraConfig.instance().cfg = before


@contextmanager
def job(config: DictConfig, multirun: bool, logs: bool) -> Iterator[Path]:
    """Apply Hydra's settings for a job's folder and environment, and yield the folder.

    With `logs`, Hydra also sets up the logging of the whole process, which cannot be undone.
    """
    hydra = config.hydra
    folder = Path(os.path.abspath((hydra.sweep if multirun else hydra.run).dir))
    with read_write(hydra):
        hydra.runtime.output_dir = str(folder)
    activate(config)
    folder.mkdir(parents=True, exist_ok=True)
    with chdir(folder) if hydra.job.chdir else nullcontext(), env_override(hydra.job.env_set):
        if logs:
            configure_log(hydra.job_logging, hydra.verbose)
        yield folder


def parse_values(text: str, options: Sequence[str], most: int) -> list[Any]:
    """Return the values that `text`, the right side of an override, stands for.

    Of a sweep such as `8,12` or `range(5)`, at `most` so many are listed. `glob(...)` chooses among
    the `options`.
    """
    try:
        override = OverridesParser.create().parse_override(f"key={text}")
    except HydraException as error:
        raise NotInGrammar(text) from error
    if not override.is_sweep_override():
        return [override.value()]
    sweep = override.value()
    if isinstance(sweep, Glob):
        return sweep.filter(list(options))
    if not (override.is_choice_sweep() or override.is_range_sweep()):
        raise ValueError("it does not list values: use A,B,C or range(A,B,STEP).")
    try:
        found: list[Any] = list(itertools.islice(override.sweep_iterator(), most))
    except (HydraException, TypeError) as error:
        raise ValueError(str(error)) from error
    if isinstance(sweep, RangeSweep) and sweep.stop is not None:
        # Round-off can let a range of floats reach its end, which is to be left out.
        found = [value for value in found if not math.isclose(value, sweep.stop, rel_tol=1e-12)]
    return mapped(found, lambda _, one: one.text if isinstance(one, QuotedString) else one)


def to_plain(node: Any, *, resolve: bool = True) -> Any:
    """Return a config node as dictionaries and lists. Any other value is returned as it is."""
    if not OmegaConf.is_config(node):
        return node
    return OmegaConf.to_container(node, resolve=resolve, throw_on_missing=resolve)


@contextmanager
def plain_errors() -> Iterator[None]:
    """Turn the long errors of Hydra and OmegaConf into a `ValueError` of one line."""
    try:
        yield
    except MissingMandatoryValue as error:
        raise ValueError(f"{error.full_key} needs a value: add {error.full_key}=…") from error
    except (HydraException, OmegaConfBaseException) as error:
        line = str(error).strip() or str(error.__cause__)
        line = line.splitlines()[0].split("raised while resolving interpolation: ")[-1]
        key = getattr(error, "full_key", None)
        raise ValueError(f"{key}: {line}" if key else line) from error
