"""Where the work runs: data parallelism over devices and hosts."""

import os
import platform
from importlib.metadata import version
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from wafer_jax.machine import processor, usable_cores


def join_hosts() -> None:
    """Join the other hosts of a distributed run, if this is one. Call it before using JAX."""
    if "JAX_COORDINATOR_ADDRESS" in os.environ:
        # Under Slurm, MPI or on a TPU pod, JAX finds these two itself.
        hosts, host = (os.environ.get(name) for name in ("WAFER_JAX_HOSTS", "WAFER_JAX_HOST"))
        jax.distributed.initialize(num_processes=int(hosts) if hosts else None, process_id=int(host) if host else None)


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
    return jax.tree.map(lambda x: jax.make_array_from_callback(x.shape, sharding, np.asarray(x).__getitem__), tree)


def describe() -> dict[str, Any]:
    """The hardware and versions, to stand beside a figure."""
    device = f"{processor()['model name']}, {usable_cores()} cores"
    if not on_cpu():
        device = f"{jax.device_count()} x {jax.devices()[0].device_kind}"
    versions = {name: version(name) for name in ("wafer-jax", "jax", "flax", "optax", "numpy")}
    return {"device": device, "versions": {"python": platform.python_version(), **versions}}
