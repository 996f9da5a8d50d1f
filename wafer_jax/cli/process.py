"""What a command does to its process, when the process is its own."""

import atexit
import gc
import os
import signal
import sys
import threading
import warnings
import zlib
from contextlib import suppress
from typing import TextIO

from wafer_jax.machine import cache_folder, processor, usable_cores

_MALLOC = {"hugetlb": 1, "mmap_threshold": 32 << 20, "top_pad": 64 << 20, "trim_threshold": 256 << 20}
_MOST_COMPILED_BYTES = 256 << 20
_INTERRUPTED, _SECONDS_TO_TIDY = 130, 2


def is_own(name: str) -> bool:
    """False in a notebook or a test that calls the command."""
    return sys.orig_argv[-len(sys.argv) :][0] in (sys.argv[0], name.split()[-1])


def _restart_with_huge_pages() -> None:
    """XLA maps its scratch memory anew for every step, and in small pages the faults take a third of the time.

    So large blocks get huge pages, and smaller ones are kept. glibc reads these settings only as a process starts.
    """
    tunables = os.environ.get("GLIBC_TUNABLES", "")
    if sys.platform == "linux" and "hugetlb" not in tunables:
        ours = [f"glibc.malloc.{name}={value}" for name, value in _MALLOC.items()]
        os.environ["GLIBC_TUNABLES"] = ":".join([*ours, tunables]).rstrip(":")
        os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])


def _split_the_processor() -> None:
    """XLA spreads one small step badly over cores, and a share of the batch on each of a few devices well."""
    cores = usable_cores()
    os.environ.setdefault("JAX_NUM_CPU_DEVICES", str(4 if cores >= 4 else min(cores, 2)))


def _keep_compiled_steps() -> None:
    """Compiling is most of a small job. JAX runs what it finds in the folder, so that must be the user's alone."""
    # Computers that share a home folder may have other instructions.
    about = processor()
    kind = zlib.crc32(repr([about.get(name) for name in ("model name", "flags", "Features")]).encode())
    with suppress(OSError, RuntimeError):  # no home, or one that cannot be written
        (folder := cache_folder() / f"compiled-{kind:08x}").mkdir(0o700, parents=True, exist_ok=True)
        status = folder.lstat()
        if os.name != "posix" or (status.st_uid == os.getuid() and not status.st_mode & 0o077):
            os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(folder))
            os.environ.setdefault("JAX_COMPILATION_CACHE_MAX_SIZE", str(_MOST_COMPILED_BYTES))
            os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0.1")
    warnings.filterwarnings("ignore", "Error (reading|writing) persistent compilation cache")  # it compiles anew


def mute(stream: TextIO) -> None:
    """Drop whatever else is written to it, by Python or by C."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _interrupt(*_: object) -> None:
    """Libraries that are interrupted print, swallow the exception or wait for threads. Stopping dead loses nothing."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if sys.stderr.isatty():
        os.write(sys.stderr.fileno(), b"\x1b[?25h\n")  # a progress bar hides the cursor
    mute(sys.stderr)
    atexit.register(os._exit, _INTERRUPTED)
    deadline = threading.Timer(_SECONDS_TO_TIDY, os._exit, [_INTERRUPTED])
    deadline.daemon = True
    deadline.start()
    raise KeyboardInterrupt


def prepare() -> None:
    """Make it quick, and quiet however it ends."""
    _split_the_processor()
    _restart_with_huge_pages()
    _keep_compiled_steps()
    # Importing JAX makes objects that never die; searching them for cycles, as it loads and at exit, takes 0.7 s.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _interrupt)
    sys.unraisablehook = lambda _: None  # a save that fails leaves dozens of Orbax's writes to report it again
