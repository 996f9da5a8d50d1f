"""What is compared with what."""

import functools
import itertools
import json
import shutil
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from benchmarks.harness import Contender, Figures, Pace, cold, steady
from benchmarks.inputs import write_random_weights
from experiments.wafer_sweep import setup_for
from wafer_jax.fa.classifier import QUICK_BACKBONE
from wafer_jax.fa.fit import PAPER_RECIPE
from wafer_jax.fa.simulator import write_archive
from wafer_jax.files.table import read_rows
from wafer_jax.machine import processor
from wafer_jax.training.loop import best_epoch
from wafer_jax.wafer.formats import iter_wafers, write_table
from wafer_jax.wafer.simulator import simulate

Row = dict[str, Any]

_RECORDED_DCNN = Path(__file__).parents[1] / "experiments" / "results" / "paper" / "dcnn-seed0.json"
_PAPER_TRAINING_MAPS = 2400
_OURS, _TORCH, _KERAS = "benchmarks.ours", "benchmarks.peers.torch_work", "benchmarks.peers.keras_work"


@dataclass(frozen=True)
class Bench:
    """One run of the benchmarks: its options, and the rows so far."""

    quick: bool
    gpu: bool
    data: str | None
    images: str | None
    batches: list[str]
    precisions: dict[str, str]
    """By their short names."""
    scratch: Path
    rows: list[Row] = field(default_factory=list)

    @property
    def pace(self) -> Pace:
        """For steady states."""
        return Pace(1, 0.1) if self.quick else Pace(3, 0.5 if self.gpu else 1.5)

    @property
    def steps(self) -> int:
        """In a unit of work: a GPU takes several in one dispatch."""
        return 25 if self.gpu else 1

    def recipe(self, model: str, **changes: Any) -> dict[str, Any]:
        """The model's own recipe, in bfloat16 on a GPU, and on small batches of small images in a quick run."""
        small = {"image_size": {"dcnn": 64, "dienet": 16, "fusion": 32}[model], "batch_size": 8} if self.quick else {}
        changes = {"precision": "bfloat16" if self.gpu else "float32", **small, **changes}
        if model == "fusion":
            return asdict(replace(PAPER_RECIPE, **changes))
        return asdict(setup_for(model, _PAPER_TRAINING_MAPS, changes).recipe)

    def table(self, count: int) -> str:
        """A Parquet table of `count` maps: the first of `--data`, again if need be, or simulated ones."""
        path = self.scratch / f"{count}.parquet"
        if not path.exists():
            wafers = iter_wafers(self.data) if self.data else simulate(min(count, 4700), 0, dies=(400, 4000))
            usable = (wafer for wafer in wafers if wafer.dies >= 100)
            write_table(itertools.islice(itertools.cycle(usable), count), path)
        return str(path)

    def labelled(self) -> str:
        """Enough labelled maps for the paper's protocol."""
        return self.data or self.table(4700)

    def archive(self) -> tuple[str, int, str]:
        """A manifest of images, how many they are, and a word on them."""
        generated = self.scratch / "archive" / "manifest.csv"
        if not self.images and not generated.exists():
            write_archive(generated.parent, 1 if self.quick else 75)
        count = len(read_rows(manifest := self.images or str(generated), ["path"]))
        return manifest, count, f"{count:,} {'real' if self.images else 'generated'} images"


def _row(case: str, peer: str, batch: int | None, ours: Figures, theirs: Figures, note: str = "") -> Row:
    absent = theirs.get("absent") or ours.get("absent")
    missed = False in (ours.get("reached"), theirs.get("reached"))
    return {
        "case": case,
        "peer": peer,
        "batch": batch,
        "ratio": None if absent or missed else theirs["seconds"] / ours["seconds"],
        "note": f"absent: {absent}" if absent else "the accuracy was not reached" if missed else note,
        "ours": ours,
        "theirs": theirs,
    }


def _network(model: str, task: str, bench: Bench, batches: list[str] | None = None) -> Iterator[Row]:
    """The same network on the same batch, at each precision against the peers at that precision."""
    own = bench.recipe(model)["batch_size"]
    sizes = {"1": 1, "recipe": own, "large": own * (2 if model != "dienet" and not bench.gpu else 8)}
    function = {"train": "training", "infer": "inference"}[task]
    for batch in (sizes[name] for name in batches or bench.batches):
        for short, precision in bench.precisions.items():
            recipe = bench.recipe(model, batch_size=batch, precision=precision, augment=False)
            shared = {"recipe": recipe, "steps": bench.steps}
            options = {"model": model, **shared}
            peers = [Contender(f"torch-{short}", f"{_TORCH}:{function}", options, ("torch",))]
            if batch == own and not bench.quick:
                peers.append(replace(peers[0], name=f"torch-{short}-compile", options={**options, "compiled": True}))
            if model == "dcnn" and batch == own and (short == "f32" or bench.gpu):
                peers.append(Contender("keras", f"{_KERAS}:{function}", {**shared, "gpu": bench.gpu}, ("keras",)))
            results: dict[str, Figures]
            if precision == "bfloat16" and not bench.gpu and not _has_bfloat16():
                results = {name: {"absent": "no bfloat16 here"} for name in ("ours", *(peer.name for peer in peers))}
            else:
                results = steady([Contender("ours", f"{_OURS}:{function}", options), *peers], bench.pace)
            for figures in results.values():
                if "seconds" in figures:
                    figures["images_a_second"] = batch * bench.steps / figures["seconds"]
            for peer in peers:
                yield _row(f"{model}-{task}", peer.name, batch, results["ours"], results[peer.name])


def _has_bfloat16() -> bool:
    """Other processors only emulate it, many times slower than float32."""
    return any("bf16" in value for value in processor().values())


def _torch_dienet(bench: Bench, options: dict[str, Any]) -> Contender:
    return Contender("torch-bf16" if bench.gpu else "torch-f32", f"{_TORCH}:to_accuracy", options, ("torch",))


def _projected(model: str, images: float, bench: Bench) -> Iterator[tuple[str, Figures]]:
    """How long the fastest peer at each precision would take to train on so many images, by its step time."""
    own = (f"{model}-train", bench.recipe(model)["batch_size"])
    rows = [row for row in bench.rows if (row["case"], row["batch"]) == own] or _network(
        model, "train", bench, ["recipe"]
    )
    measured = sorted((row for row in rows if row["ratio"]), key=lambda row: row["theirs"]["images_a_second"])
    for row in {"bf16" in row["peer"]: row for row in measured}.values():
        yield row["peer"], {"seconds": images / row["theirs"]["images_a_second"]}


def _time_to_accuracy(bench: Bench) -> Iterator[Row]:
    """DieNet from a cold start to the recorded dcnn run's best validation accuracy."""
    recorded = json.loads(_RECORDED_DCNN.read_text())
    best, batch = best_epoch(recorded["history"]), bench.recipe("dcnn")["batch_size"]
    target = 0.2 if bench.quick else recorded["history"][best]["validation_accuracy"]
    recipe = bench.recipe("dienet", epochs=1 if bench.quick else 6)
    options = {"data": bench.labelled(), "recipe": recipe, "target": target}
    torch = _torch_dienet(bench, options)
    results = cold([Contender("ours", f"{_OURS}:to_accuracy", options), torch], 1)
    goal = f"to {target:.1%} on {'real' if bench.data else 'simulated'} maps"
    for peer, projected in _projected("dcnn", (best + 1) * _PAPER_TRAINING_MAPS, bench):
        note = f"{goal}; different networks: the peer is the paper's dcnn, projected from its step time"
        yield _row("time-to-accuracy", f"{peer}-dcnn", batch, results["ours"], projected, note)
    yield _row("time-to-accuracy", torch.name, recipe["batch_size"], results["ours"], results[torch.name], goal)


def _command(name: str, module: str, *arguments: object) -> Contender:
    return Contender(name, f"{_OURS}:command", {"module": module, "arguments": [*map(str, arguments)]})


def _experiment(name: str, data: str, recipe: dict[str, Any], bench: Bench, *more: object) -> Contender:
    flags = [f"--{key.replace('_', '-')}={recipe[key]}" for key in ("epochs", "image_size", "batch_size", "precision")]
    feed = ["--input", "device"] if bench.gpu or bench.quick else []
    return _command(name, "experiments.wafer", "--data", data, *flags, *feed, *more)


def _whole_experiment(bench: Bench) -> Iterator[Row]:
    """`python -m experiments.wafer` against a bare PyTorch script."""
    recipe = bench.recipe("dienet", epochs=1 if bench.quick else 10)
    torch = _torch_dienet(bench, {"data": bench.labelled(), "recipe": recipe, "target": None})
    results = cold([_experiment("ours", bench.labelled(), recipe, bench), torch], 1)
    note = f"{recipe['epochs']} epochs; only ours saves checkpoints, calibrates and writes a report"
    yield _row("experiment", torch.name, recipe["batch_size"], results["ours"], results[torch.name], note)


def _dcnn_experiment(bench: Bench) -> Iterator[Row]:
    """The paper's full-size experiment, in float32. It takes most of an hour on 2 cores, so it runs on a GPU only."""
    ours: Figures = {"absent": "needs a GPU, and not --quick"}
    if bench.gpu and not bench.quick:
        recipe = bench.recipe("dcnn", precision="float32")
        ours = cold([_experiment("ours", bench.labelled(), recipe, bench, "--model", "dcnn")], 1)["ours"]
    yield _row("dcnn-experiment", "none", 96, ours, {"absent": ours.get("absent", "timed alone")})


def _feed(bench: Bench) -> Iterator[Row]:
    """DieNet's step fed by tf.data, against the same step with the maps on the device."""
    options: dict[str, Any] = {"model": "dienet", "recipe": bench.recipe("dienet"), "steps": bench.steps}
    tfdata = Contender("ours", f"{_OURS}:training", {**options, "feed": "tfdata"}, ("tensorflow",))
    results = steady([tfdata, Contender("device", f"{_OURS}:training", options)], bench.pace)
    note = f"the step waits for tf.data {results['ours'].get('input_wait', 0):.1%} of the time"
    yield _row("feed", "ours-device", options["recipe"]["batch_size"], results["ours"], results["device"], note)


def _tenfold(bench: Bench) -> Iterator[Row]:
    """A whole one-epoch experiment on ten times the maps, against ten runs of the small one."""
    small, recipe = 90 if bench.quick else 2250, bench.recipe("dienet", epochs=1)
    tables = {name: bench.scratch / f"{name}.parquet" for name in ("ours", "small")}
    for name, count in (("ours", 10 * small), ("small", small)):
        write_table(simulate(count, 0, dies=(400, 4000)), tables[name])
    results = cold(
        [_experiment(name, str(path), recipe, bench, "--protocol", "lots") for name, path in tables.items()],
        1,
    )
    large, once = results["ours"], results["small"]
    note = (
        f"{10 * small:,} maps take {large['seconds'] / once['seconds']:.1f}x the time of {small:,}, "
        f"and {large['peak_mb'] - once['peak_mb']:,.0f} MB more"
    )
    yield _row(
        "tenfold",
        "ours-ten-times",
        None,
        large,
        {"seconds": 10 * once["seconds"], "peak_mb": once["peak_mb"]},
        note,
    )


def _classify(bench: Bench) -> Iterator[Row]:
    """`wafer-jax classify` from a Parquet table to CSV."""
    count = 200 if bench.quick else 50_000
    table = bench.table(count)
    peer = Contender("onnx-resnet18", "benchmarks.peers.onnx_resnet:classify", {"data": table}, ("onnxruntime", "onnx"))
    results = cold([_command("ours", "wafer_jax.cli", "classify", table, "--format", "csv"), peer], 1)
    note = f"{count:,} {'real' if bench.data else 'simulated'} maps; different networks"
    yield _row("classify", peer.name, None, results["ours"], results[peer.name], note)


def _train_on_archive(bench: Bench) -> tuple[Figures, Path]:
    """Speed does not depend on the weights, so they are random and nothing is downloaded."""
    weights = write_random_weights(QUICK_BACKBONE, bench.scratch / "weights.safetensors")
    arguments = ("fa", "train", bench.archive()[0], "--weights", weights, "--out", out := bench.scratch / "fa-model")
    shutil.rmtree(out, ignore_errors=True)
    return cold([_command("ours", "wafer_jax.cli", *arguments)], 1)["ours"], out


def _fa_train(bench: Bench) -> Iterator[Row]:
    """`wafer-jax fa train` against the paper's recipe, which is not charged for reading the files."""
    (_, count, images), (ours, _) = bench.archive(), _train_on_archive(bench)
    for peer, projected in _projected("fusion", 0.8 * count * PAPER_RECIPE.epochs, bench):
        note = f"{images}; different networks: the peer is the paper's recipe, projected from its step time"
        yield _row("fa-train", peer, None, ours, projected, note)


def _fa_label(bench: Bench) -> Iterator[Row]:
    """`wafer-jax fa label` from files to CSV, into a new index."""
    manifest, _, images = bench.archive()
    model = bench.scratch / "fa-model" if (bench.scratch / "fa-model").exists() else _train_on_archive(bench)[1]
    peers = [
        Contender(
            f"torch-{short}",
            "benchmarks.peers.torch_archive:label",
            {"manifest": manifest, "recipe": bench.recipe("fusion", precision=precision)},
            ("torch",),
        )
        for short, precision in bench.precisions.items()
        if short == "f32" or bench.gpu or _has_bfloat16()
    ]
    results = cold(
        [_command("ours", "wafer_jax.cli", "fa", "label", manifest, "--model", model, "--format", "csv"), *peers], 1
    )
    note = f"{images}; different networks: three stages at 160 px against four at 224"
    for peer in peers:
        yield _row("fa-label", peer.name, None, results["ours"], results[peer.name], note)


CASES: dict[str, Callable[[Bench], Iterator[Row]]] = {
    **{
        f"{model}-{task}": functools.partial(_network, model, task)
        for model in ("dienet", "dcnn", "fusion")
        for task in ("train", "infer")
    },
    "time-to-accuracy": _time_to_accuracy,
    "experiment": _whole_experiment,
    "dcnn-experiment": _dcnn_experiment,
    "feed": _feed,
    "tenfold": _tenfold,
    "classify": _classify,
    "fa-train": _fa_train,
    "fa-label": _fa_label,
}
QUICK_CASES = [name for name in CASES if name not in ("dcnn-infer", "fusion-infer", "experiment", "tenfold")]
"""What fits in three minutes."""
