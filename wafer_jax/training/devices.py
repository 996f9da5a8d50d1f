"""Where the work runs: process settings, and data parallelism over devices and hosts."""

import ctypes
import os
import platform
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

_M_TRIM_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -4, -8


def configure() -> None:
    """Set up this process for speed, and join the other hosts if there are any. Call it before using JAX."""
    if platform.libc_ver()[0] == "glibc":
        # Keep freed memory. Otherwise each step maps its scratch space anew, and page faults take half its time.
        for setting in ((_M_ARENA_MAX, 1), (_M_MMAP_MAX, 0), (_M_TRIM_THRESHOLD, -1)):
            ctypes.CDLL(None).mallopt(*setting)
    if "JAX_COORDINATOR_ADDRESS" in os.environ:
        # Under Slurm, MPI or on a TPU pod, JAX finds these two itself.
        hosts, host = (os.environ.get(name) for name in ("WAFER_JAX_HOSTS", "WAFER_JAX_HOST"))
        jax.distributed.initialize(
            num_processes=int(hosts) if hosts else None, process_id=int(host) if host else None
        )


def on_cpu() -> bool:
    """Whether there is no accelerator."""
    return jax.default_backend() == "cpu"


class Layout:
    """Batches split over devices, everything else copied to each."""

    def __init__(self, devices: list[Any]) -> None:
        mesh = Mesh(np.array(devices), "batch")
        self.devices = len(devices)
        self.copied = NamedSharding(mesh, PartitionSpec())
        self.batch = NamedSharding(mesh, PartitionSpec("batch"))
        self.batches = NamedSharding(mesh, PartitionSpec(None, "batch"))

    def pad(self, batch_size: int) -> int:
        """The least size at which every device gets an equal part."""
        return batch_size + -batch_size % self.devices


def place(tree: Any, sharding: NamedSharding) -> Any:
    """Put host arrays on the devices. Each host reads only its own devices' parts."""
    return jax.tree.map(
        lambda x: jax.make_array_from_callback(x.shape, sharding, np.asarray(x).__getitem__), tree
    )


def describe() -> dict[str, Any]:
    """The hardware and versions, to stand beside a figure."""
    processor, cpuinfo = platform.processor() or platform.machine(), Path("/proc/cpuinfo")
    if cpuinfo.exists():
        names = (
            line.split(":")[1].strip() for line in cpuinfo.read_text().splitlines() if "model name" in line
        )
        processor = next(names, processor)
    device = f"{processor}, {os.cpu_count()} cores"
    if not on_cpu():
        device = f"{jax.device_count()} x {jax.devices()[0].device_kind}"
    versions = {name: version(name) for name in ("wafer-jax", "jax", "flax", "optax", "numpy")}
    return {"device": device, "versions": {"python": platform.python_version(), **versions}}
