"""How much memory a cell may use, and how many workers may run."""

import os
import resource
from collections.abc import Iterator
from pathlib import Path

import psutil
from joblib import cpu_count

INTERPRETER = 350 * 2**20
"""The bytes that a worker holds before it computes."""

# `ulimit -v` also counts addresses that are reserved and never used: those of the libraries' code,
# and each thread's stack, heap and BLAS buffers.
_RESERVED, _RESERVED_PER_CORE = 600 * 2**20, 200 * 2**20
_OWN_FILES, _FILES_PER_WORKER = 64, 3


def limit(root: Path = Path("/")) -> tuple[int, str]:
    """Return the bytes that this process may use, and what sets that limit.

    `proc` and `sys` are looked for under `root`.
    """
    limits = [shared_limit(root)]
    if (address_space := resource.getrlimit(resource.RLIMIT_AS)[0]) > 0:
        asked = os.environ.get("OPENBLAS_NUM_THREADS") or os.environ.get("OMP_NUM_THREADS", "")
        threads = min(int(asked) if asked.isdigit() and int(asked) else cpu_count(), cpu_count())
        usable = max(address_space - _RESERVED - _RESERVED_PER_CORE * threads, 0)
        limits.append((usable, "ulimit -v, less what the libraries reserve,"))
    return min(limits)


def shared_limit(root: Path = Path("/")) -> tuple[int, str]:
    """Return the bytes that this process and its workers may use together, as `limit` does."""
    physical = psutil.virtual_memory().total
    limits = [(physical * 9 // 10, "this machine")]  # a tenth is left to the system
    limits += [(size, "this container") for size in _cgroups(root)]
    per_node, per_cpu, cpus = (
        int(os.environ.get(f"SLURM_{name}") or 0)
        for name in ("MEM_PER_NODE", "MEM_PER_CPU", "CPUS_ON_NODE")
    )
    if megabytes := per_node or per_cpu * max(cpus, 1):
        limits.append((megabytes * 2**20, "this Slurm job"))
    return min(limits)


def most_workers() -> int:
    """Return how many workers fit within the limit on open files, which is 256 on macOS."""
    files = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return max(1, (files - _OWN_FILES) // _FILES_PER_WORKER) if files > 0 else 2**20


def size(count: float) -> str:
    """Return `count` bytes in words, such as "1.5 GB"."""
    for unit in ("MB", "GB", "TB"):
        if (value := count / 1024 ** ("MGT".index(unit[0]) + 2)) < 1000:
            break
    return f"{value:,.{1 if value < 10 else 0}f} {unit}"


def _cgroups(root: Path) -> Iterator[int]:
    """Yield the memory limits of this process's control groups (v1 or v2) and their ancestors."""
    membership = root / "proc/self/cgroup"
    for line in membership.read_text().splitlines() if membership.exists() else []:
        _, controllers, group = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        mount, name = ("memory", "memory.limit_in_bytes") if controllers else ("", "memory.max")
        own = Path(group.lstrip("/"))
        for folder in (own, *own.parents):
            file = root / "sys/fs/cgroup" / mount / folder / name
            if file.exists() and (text := file.read_text().strip()).isdigit():
                yield int(text)
