"""Reading a network from a file of named arrays. No reader runs code from the file."""

import itertools
import re
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from fpca.core.network import Network
from fpca.numerics.types import Array
from fpca.schema.names import unknown

MAX_BYTES = 2**28
_MAX_UNNUMBERED = 6  # every order of the layers is tried when their names give none
_OF_A_MODULE = re.compile(r"(?:(.*)[./])?(weight|kernel|bias)")
_BIAS = re.compile(r"(?i)b_?\d|.*bias")
_NESTS = ("state_dict", "model_state_dict")
_TO_WRAP = (
    "A file can hold only dense layers with an activation after each but the last. For any other "
    "network, write a teacher that calls it: after model.double().eval(), return "
    "embed(lambda z: model(torch.from_numpy(z)).detach().numpy(), d, rng, k=ITS_INPUTS)."
)


def read(path: Path, activation: str | None = None) -> Network:
    """Return the network in the file, or raise `ValueError` with the cause.

    The arrays are named W1, b1, W2, … or as in a PyTorch state dict. Each layer has the shape
    (units, inputs). `activation` takes the place of the file's own, whose default is 'relu'.
    """
    suffix = path.suffix.lower()
    if suffix not in _READERS:
        raise ValueError(unknown("kind of weights file", suffix, _READERS))
    size = path.stat().st_size
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            size = max(size, sum(member.file_size for member in archive.infolist()))
    if size > MAX_BYTES:
        raise ValueError(f"It holds more than the limit of {MAX_BYTES >> 20} MB.")
    arrays = _READERS[suffix](path)
    own = str(arrays.pop("activation", "relu"))
    own = own.lower() if own.isidentifier() else own  # PyTorch's name for it is ReLU
    _refuse_other_modules(arrays)
    layers = _layers(arrays)
    matrices = [np.atleast_2d(weight) for weight, _ in layers]
    _suggest_transpose(matrices)
    biases = [
        np.zeros(len(matrix)) if bias is None else bias
        for matrix, (_, bias) in zip(matrices, layers, strict=True)
    ]
    return Network(matrices, biases, activation or own)


def _npz(path: Path) -> dict[str, Array]:
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays:
            return dict(arrays)
    except zipfile.BadZipFile as error:
        raise ValueError(f"It is not a whole file from numpy.savez: {error}.") from error


def _safetensors(path: Path) -> dict[str, Array]:
    import safetensors

    try:
        with safetensors.safe_open(path, "numpy") as file:
            names = file.keys()
            return {name: file.get_tensor(name) for name in names} | _activation(file.metadata())
    except (safetensors.SafetensorError, TypeError, AttributeError) as error:
        raise ValueError(
            f"It must be a whole safetensors file in float16, float32 or float64: {error}."
        ) from error


def _state_dict(path: Path) -> dict[str, Array]:
    advice = "Save it with torch.save(model.state_dict(), path)."
    try:
        import torch
    except ImportError as error:
        raise ValueError(
            "Reading it needs PyTorch: install torch, or save the weights as .safetensors or .npz."
        ) from error
    try:
        state = torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:  # its reader fails on other files with errors of many types
        raise ValueError(f"It is damaged, or it holds code besides weights. {advice}") from error

    def holds_tensors(part: object) -> bool:
        return isinstance(part, dict) and bool(part) and all(map(torch.is_tensor, part.values()))

    parts = state if isinstance(state, dict) else {}
    nested = [key for key, part in parts.items() if holds_tensors(part)]
    nested = [key for key in nested if key in _NESTS] or nested
    if not (holds_tensors(state) or len(nested) == 1):
        cause = f"several state dicts, {nested}" if nested else "no state dict of named tensors"
        raise ValueError(f"It holds {cause}. {advice}")
    return _activation(parts) | {
        str(name): (tensor.double() if tensor.is_floating_point() else tensor).numpy(force=True)
        for name, tensor in (parts[nested[0]] if nested else parts).items()
    }


def _activation(entries: Mapping[str, object] | None) -> dict[str, Array]:
    """Return the activation that a file's metadata or a checkpoint names, as a named array."""
    name = (entries or {}).get("activation")
    return {"activation": np.array(name)} if isinstance(name, str) else {}


_READERS = {".npz": _npz, ".safetensors": _safetensors}
_READERS |= dict.fromkeys((".pt", ".pth", ".bin"), _state_dict)


def _refuse_other_modules(arrays: dict[str, Array]) -> None:
    """Refuse a state dict whose keys show a function that a `Network` does not compute."""
    numbers: dict[str, set[int]] = {}
    for name in arrays:
        if re.search("(running|moving)_(mean|var)", name):
            raise ValueError(f"The array {name!r} belongs to batch normalisation. {_TO_WRAP}")
        if match := re.fullmatch(r"((?:.*\.)?)(\d+)\.weight", name):
            numbers.setdefault(match[1], set()).add(int(match[2]))
    for name, array in arrays.items():
        bias = arrays.get(name.removesuffix("weight") + "bias")
        if bias is not None and array.ndim == 1 and array.size == bias.size > 1:
            raise ValueError(f"The array {name!r} belongs to a normalisation layer. {_TO_WRAP}")
    for stem, taken in numbers.items():
        # A Sequential numbers its activations too. A named list without any gap keeps them apart.
        is_sequential = not stem or max(taken) - min(taken) >= len(taken)
        for i in sorted(i for i in taken if is_sequential and i + 1 in taken):
            if all(arrays[f"{stem}{j}.weight"].ndim == 2 for j in (i, i + 1)):
                raise ValueError(
                    f"The layer '{stem}{i}' has no activation, since '{stem}{i + 1}' follows it at "
                    f"once. {_TO_WRAP}"
                )


def _layers(arrays: dict[str, Array]) -> list[tuple[Array, Array | None]]:
    """Return each layer's weights and bias, in order. Every array must be one or the other."""
    names: dict[bool, dict[str, str]] = {False: {}, True: {}}
    for name, array in arrays.items():
        if np.asarray(array).dtype.kind not in "iuf":
            raise ValueError(f"The array {name!r} does not hold real numbers.")
        layer, is_bias = _place(name)
        if (other := names[is_bias].setdefault(layer, name)) != name:
            raise ValueError(_stray(f"The arrays {other!r} and {name!r} claim the same layer."))
    weights, biases = names[False], names[True]
    for layer in biases.keys() - weights.keys():
        raise ValueError(f"There is a bias {biases[layer]!r}, but no weights for its layer.")
    order = _order({layer: np.atleast_2d(arrays[name]) for layer, name in weights.items()})
    for layer in order:
        name, first = weights[layer], weights[order[0]]
        # Unnamed, a vector could as well be a bias as the output layer.
        may_be_vector = layer == order[-1] and not name.startswith("arr_")
        if arrays[name].ndim != 2 and not (arrays[name].ndim == 1 and may_be_vector):
            raise ValueError(_stray(f"The array {name!r} has shape {arrays[name].shape}."))
        if _pattern(name) != _pattern(first):
            raise ValueError(_stray(f"The array {name!r} is not named like {first!r}."))
    return [(arrays[weights[layer]], arrays.get(biases.get(layer, ""))) for layer in order]


def _place(name: str) -> tuple[str, bool]:
    """Return the layer to which the array belongs, and whether it is a bias."""
    if match := _OF_A_MODULE.fullmatch(name):
        return match[1] or "", match[2] == "bias"
    if number := re.search(r"\d+", name):
        return str(int(number[0])), bool(_BIAS.match(name))
    raise ValueError(_stray(f"The array {name!r} has no layer number."))


def _pattern(name: str) -> str:
    return "module" if _OF_A_MODULE.fullmatch(name) else re.sub(r"\d+", "", name).lower()


def _order(matrices: dict[str, Array]) -> list[str]:
    """Return the layers by their numbers or, among layers named otherwise, by their shapes."""
    layers = sorted(matrices, key=lambda layer: [int(n) for n in re.findall(r"\d+", layer)])
    stems = [re.sub(r"\d+", "", layer) for layer in layers]
    if len(set(stems)) <= 1:
        return layers
    orders = itertools.permutations(layers) if len(layers) <= _MAX_UNNUMBERED else ()
    fitting = [
        list(order)
        for order in orders
        if _is_chain([matrices[layer] for layer in order])
        # Layers that differ only in their numbers keep the order of those.
        if all(
            order.index(layers[i]) < order.index(layers[j])
            for i, j in itertools.combinations(range(len(layers)), 2)
            if stems[i] == stems[j]
        )
    ]
    if len(fitting) != 1:
        shapes = ", ".join(f"{layer} {matrices[layer].shape}" for layer in layers)
        raise ValueError(_stray(f"Neither names nor shapes give one order of {shapes}."))
    return fitting[0]


def _is_chain(matrices: Sequence[Array]) -> bool:
    """Return whether each layer reads the units of the one before, and the last has one unit."""
    fit = all(a.shape[0] == b.shape[1] for a, b in itertools.pairwise(matrices))
    return fit and len(matrices[-1]) == 1


def _suggest_transpose(matrices: list[Array]) -> None:
    if not matrices or _is_chain(matrices):
        return
    every = range(len(matrices))
    for chosen in (every, every[:-1], *([i] for i in every)):
        if _is_chain([one.T if i in chosen else one for i, one in enumerate(matrices)]):
            raise ValueError(
                f"Its layers have the shapes {[one.shape for one in matrices]}, but each must be "
                f"(units, inputs). They would fit if you saved the transpose of layer "
                f"{' and '.join(str(i + 1) for i in chosen)}."
            )


def _stray(cause: str) -> str:
    return (
        f"{cause} The layers must be matrices of shape (units, inputs), named as in a state dict "
        f"or W1, W2, …, with biases named b1, b2, …. {_TO_WRAP}"
    )
