"""A series: the runs that differ only in their seeds. It is a record, and becomes words last.

The names of runs, the methods in the UI and the legends of a report all come from here.
"""

import zlib
from collections import defaultdict
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product, takewhile
from typing import Any

from fpca.schema import keys
from fpca.schema.keys import show

Values = Mapping[str, Any]
"""A cell's settings or its facts, by dotted key."""

NOT_CSQ, UNSTATED, CSQ, TOLD = CLASSES = ("not CSQ", "class not stated", "CSQ", "told the link")
TOLD_THE_LINK = ("link", "teacher", "network")
"""A method that is told one of these is a reference, and not a learner."""
_PARTS = ("filter", "net")
_DEFINING = {
    "spectral": ("filter",),
    "hermite": ("estimator.order",),
    "kernel": ("estimator.kernel",),
}
"""The settings without which an estimator's name says too little, even at their defaults."""
_WORDS = {
    "series": "method",
    "target": "teacher",
    "code": "version",
    "sha256": "file version",
    "keep": "share kept",
    "n_components": "directions",
    "n_slices": "slices",
    "n_features": "features",
    "dof": "degrees of freedom",
    "rho": "ρ",
    "strength": "spike strength",
    "epsilon": "ε",
}
_CLEAR = ("estimator", "filter", "inputs")
_LAWS = {"inputs": "inputs", "noise_law": "noise"}
_PEOPLE = ("gaussian", "laplace", "rademacher", "student")

Look = tuple[str, Any]
"""A colour, and a marker as Matplotlib names it."""
# Most colours are from the palettes of Okabe and Ito and of Paul Tol. Markers differ too, for grey.
_LOOKS: dict[str, Look] = {
    "filtered_pca": ("#0072B2", "o"), "rounds alone": ("#2FA4DC", "s"), "literal": ("#332288", "H"),
    "hermite": ("#882255", ">"), "hermite 3": ("#B2502A", "<"), "hermite 4": ("#D55E00", "^"),
    "sir": ("#E69F00", "v"), "save": ("#22B486", "P"), "phd": ("#997755", "s"),
    "leap": ("#AA4499", "X"), "lbfgs": ("#117733", "D"), "adamw": ("#CC6677", "*"),
    "online_sgd": ("#E0457B", "p"), "reused_sgd": ("#225555", "8"), "perceptron": ("#B8A038", "D"),
    "kernel": ("#999933", "h"), "kernel rbf": ("#77AA44", "X"), "ridge": ("#8899AA", "d"),
    "boosting": ("#884488", "P"), "bayes_amp": ("#555555", "d"), "bayes_spectral": ("#AAAAAA", "*"),
    "spectral": ("#775599", None), "adaptive": ("#008899", "^"), "best": ("#444444", "p"),
    "identity": ("#CC3311", "v"), "lipschitz": ("#C48A00", "H"), "quantile": ("#6644AA", "s"),
    "square": ("#88AA22", "<"), "grid": ("#7788DD", None), "directions": ("#AA7744", None),
    "oracle": ("#668844", None), "rfm": ("#6B4C00", "v"),
}  # fmt: skip
_OWN_COLOURS = ("#EE3399", "#EE7733", "#222255", "#44BB99", "#AA00FF", "#994455", "#668800")
_OWN_MARKERS = ("x", (4, 1, 0), "+", (6, 1, 0), "1", (3, 1, 180), (6, 2, 0), (4, 1, 45))
_OWN_LOOKS: list[Look] = list(product(_OWN_COLOURS, _OWN_MARKERS))


@dataclass(frozen=True)
class Series:
    """A method, its class, and the settings that tell it from the other series of a study.

    `names` are the estimator's, and then its filter's and net's unless those are usual. `kind` is
    one of `CLASSES`. `defining` are the keys of the settings that define the method, such as
    Hermite's order. A user's own method has no `look`.
    """

    names: tuple[str, ...]
    kind: str = UNSTATED
    settings: tuple[tuple[str, Any], ...] = ()
    defining: tuple[str, ...] = field(default=(), compare=False)
    look: Look | None = field(default=None, compare=False)

    @property
    def method(self) -> str:
        """The method's name, such as 'One moment, square filter'."""
        return ", ".join(self.names)

    @property
    def phrases(self) -> tuple[str, ...]:
        """Its names, and then each of its settings in words."""
        return (*self.names, *(phrase(*pair) for pair in self.settings if pair[1] is not None))

    @property
    def typed(self) -> str:
        """Its method, and its settings as they are typed, such as 'SAVE, noise=0.1'."""
        return ", ".join([*self.names, *(_typed(*pair) for pair in self.settings)])

    @property
    def looks(self) -> list[Look]:
        """Its method's colour and marker, which depend on nothing else, and then spare ones."""
        start = zlib.crc32(self.method.encode()) % len(_OWN_LOOKS)
        return [*filter(None, [self.look]), *_OWN_LOOKS[start:], *_OWN_LOOKS[:start]]

    def __str__(self) -> str:
        """Return its words for a paper, such as 'SAVE, noise = 0.1 (not CSQ)'."""
        *others, last = self.phrases
        # A label may state the class itself, and may end in a bracket that the class can share.
        if self.kind == UNSTATED or self.kind in self.method.split(", "):
            return ", ".join(self.phrases)
        if not others and last.endswith(")") and " (" in last:
            return f"{last[:-1]}, {self.kind})"
        return f"{', '.join(self.phrases)} ({self.kind})"


def method_of(settings: Values, facts: Values) -> Series:
    """Return the method and the class of the cell with these `settings` and `facts`."""
    estimator = settings.get("estimator", "unnamed")
    defining: tuple[str, ...] = _DEFINING.get(estimator, ())
    if settings.get("estimator.order", 2) != 2:  # a tensor is another method than a matrix
        defining += ("estimator.order",)
    names, look = [str(facts.get("label") or estimator)], _look(estimator, settings)
    for group in _PARTS:
        option = settings.get(group)
        if option and (option != keys.KEYS[group].default or group in defining):
            names.append(str(facts.get(f"{group}.label") or f"{words(option)} {group}"))
            lent = _LOOKS.get(option)  # a built-in filter or net lends its colour
            look = look and lent and (lent[0], look[1] or lent[1])
    return Series(tuple(names), _kind(settings, facts), (), defining, look)


def series_of(settings: Sequence[Values], methods: Sequence[Series]) -> list[Series]:
    """Return the series of each of some cells, given their `settings` and what `method_of` gave.

    Two cells get equal series only if their settings differ in nothing but the seed.
    """
    found = []
    for own, method, varied in zip(settings, methods, swept(settings, methods), strict=True):
        defining = [key for key in method.defining if key not in _PARTS]
        pairs = tuple((key, own[key]) for key in dict.fromkeys([*defining, *varied]) if key in own)
        found.append(replace(method, settings=pairs))
    return found


def factored(several: Sequence[Series]) -> tuple[Series | None, list[str]]:
    """Return what `several` series of one class all begin with, and the other words of each.

    If they share nothing, there is no such beginning, and each keeps its whole name.
    """
    starts = zip(*(one.phrases[:-1] for one in several), strict=False)
    shared = tuple(same[0] for same in takewhile(lambda same: len(set(same)) == 1, starts))
    if len(several) < 2 or not shared or len({one.kind for one in several}) > 1:
        return None, list(map(str, several))
    rests = [", ".join(one.phrases[len(shared) :]) for one in several]
    return Series(shared, several[0].kind), rests


def swept(settings: Sequence[Values], methods: Sequence[Hashable] = ()) -> list[list[str]]:
    """Return, for each of some cells, the keys of its `settings` that vary, except the seed.

    A component's setting counts only if it varies within one option of its group, and a method's
    setting only if it varies within one of the `methods`, which by default are the estimators.
    """
    cells = list(zip(settings, methods or [own.get("estimator") for own in settings], strict=True))
    is_own = {key: of_method(key) for own in settings for key in own if key != "seed"}

    def scope(key: str, own: Values, method: Hashable) -> Hashable:
        group, dot, _ = key.partition(".")
        # A version says nothing where the name of its file, or of its teacher, already differs.
        named = "teacher" if key == "code" else key.removesuffix("sha256") + "path"
        subject = own.get(named) if is_version(key) else None
        return key, own.get(group) if dot else None, method if is_own[key] else None, subject

    values: dict[Hashable, set[Any]] = defaultdict(set)
    for own, method in cells:
        for key in is_own:
            values[scope(key, own, method)].add(own.get(key))
    return [
        [key for key in own if key in is_own and len(values[scope(key, own, method)]) > 1]
        for own, method in cells
    ]


def run_names(settings: Sequence[Values], typed: Collection[str] = ()) -> list[str]:
    """Return a name for each of some cells, given their `settings`.

    It holds the teacher, the estimator, each key that varies or was `typed`, and the seed.
    """
    names = []
    for own, varied in zip(settings, swept(settings), strict=True):
        said = [key for key in own if (key in varied or key in typed) and not is_version(key)]
        pairs = [_typed(k, own[k]) for k in said if k not in ("teacher", "estimator", "seed")]
        names.append(" ".join([own["teacher"], own["estimator"], *pairs, f"seed={own['seed']}"]))
    return names


def name_files_alike(settings: Sequence[dict[str, Any]]) -> None:
    """Give all files of equal content one name in the `settings` of some cells.

    A file is known by its digest, so a copy under another name poses the same task.
    """
    holders: dict[tuple[str, Any], list[dict[str, Any]]] = defaultdict(list)
    for own in settings:
        for key in own:
            if digest := own.get(key.removesuffix("path") + "sha256"):
                holders[key, digest].append(own)
    for (key, _), alike in holders.items():
        name = min((own[key] for own in alike), key=str)
        for own in alike:
            own[key] = name


def of_method(key: str) -> bool:
    """Return whether the setting `key` belongs to the method, and not to its task."""
    return key == "code" or keys.role(key) == "method"


def is_version(key: str) -> bool:
    """Return whether the setting `key` identifies a version of some code or of a file."""
    return key == "code" or key.endswith(("sha256", ".code"))


def words(key: object) -> str:
    """Return a setting's key, or an option's name, without its dots and underscores."""
    if key in keys.KEYS:
        return keys.KEYS[str(key)].name
    return " ".join(_WORDS.get(part, part.replace("_", " ")) for part in str(key).split("."))


def setting_name(key: str) -> str:
    """Return the printed name of the setting `key`, without its group where that is clear."""
    group, _, name = key.partition(".")
    if key == "inputs.alignment":  # a metric has that name too
        return "spike alignment"
    is_clear = (
        key == "teacher.link" or name == "sha256" or (group in _CLEAR and name not in ("code", ""))
    )
    return words(name if is_clear else key)


def phrase(key: str, *values: object) -> str:
    """Return the setting `key` at one or more `values` in words, such as 'noise = 0, 0.3'."""
    name = setting_name(key)
    if is_version(key):
        return f"{name} {', '.join(str(value)[:8] for value in values)}"
    if key in _LAWS:
        laws = (str(law).capitalize() if law in _PEOPLE else words(law) for law in values)
        return f"{', '.join(laws)} {_LAWS[key]}"
    if key == "coordinate":
        return ", ".join(f"z{value}" for value in values)
    if key == "subspace":
        return "U " + ", ".join("on the axes" if one == "axes" else words(one) for one in values)
    states = list(map(_state, values))
    if all(states):
        return f"{name} {', '.join(states)}"
    return f"{name} = {', '.join(_state(value) or show(value) for value in values)}"


def _look(estimator: str, settings: Values) -> Look | None:
    if estimator == "filtered_pca" and not settings.get("estimator.refine", True):
        return _LOOKS["rounds alone"]
    form = " ".join([estimator, *(show(settings.get(key)) for key in _DEFINING.get(estimator, ()))])
    return _LOOKS.get(form) or _LOOKS.get(estimator)


def _kind(settings: Values, facts: Values) -> str:
    marks = [f"told:{name}" for name in TOLD_THE_LINK]
    if any(facts.get(f"told.{name}") for name in TOLD_THE_LINK) or any(
        isinstance(value, str) and value in marks for value in settings.values()
    ):
        return TOLD
    csq = facts.get("csq")
    return UNSTATED if csq is None else CSQ if csq else NOT_CSQ


def _state(value: object) -> str:
    """Return the word for a `value` that is a switch or is told, and nothing for any other."""
    if str(value) in ("True", "False"):
        return "on" if value else "off"
    return "told" if isinstance(value, str) and value.startswith("told:") else ""


def _typed(key: str, value: object) -> str:
    return f"{key}={show(value)[: 6 if is_version(key) else None]}"
