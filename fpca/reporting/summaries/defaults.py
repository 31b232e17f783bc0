"""The default of each setting, as the table of keys and the built-in options' files give it."""

from functools import cache
from importlib import resources
from typing import Any

from omegaconf import OmegaConf

from fpca.schema import keys
from fpca.schema.series import Values

LOSS_SCALE = "loss_scale"
"""The column that says by what the test loss was divided. Only older stores have another value."""
_TOP_LEVEL = {name: key.default for name, key in keys.KEYS.items()} | {LOSS_SCALE: "variance"}


def is_default(key: str, settings: Values) -> bool:
    """Return whether `key` has its default among the `settings` of a cell."""
    group, _, name = key.partition(".")
    known = _stated(group, settings.get(group)) if name else _TOP_LEVEL
    if (name or key) not in known:
        return False
    default, value = known[name or key], settings[key]
    if isinstance(default, str) and default.startswith("${"):
        return not default.startswith("${told:") or str(value) == default[2:-1]
    return bool(value == (keys.show(default) if isinstance(default, list) else default))


@cache
def _stated(group: str, option: object) -> dict[str, Any]:
    """Return the settings in a built-in option's file, or nothing for an option of the user's."""
    file = resources.files("fpca.conf") / group / f"{option}.yaml"
    if not file.is_file():
        return {}
    content: Any = OmegaConf.to_container(OmegaConf.create(file.read_text("utf-8")))
    # A file that also chooses other groups holds its own settings under its group.
    return dict(content.get(group, content))
