"""PyTorch's entries: channels-last, a fused optimiser, data on the device, autocast and torch.compile."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from benchmarks.harness import Figures, Work
from benchmarks.inputs import CLASSES, Labelled, generated_batch, paper_split
from benchmarks.peers.torch_networks import NETWORKS

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def _on_device(examples: Labelled) -> tuple[Tensor, Tensor]:
    images, labels = (torch.from_numpy(part).to(DEVICE) for part in examples)
    return images.permute(0, 3, 1, 2), labels.long()


def _finish() -> None:
    if DEVICE == "cuda":
        torch.cuda.synchronize()


def network_for(model: str, recipe: dict[str, Any], compiled: bool) -> tuple[Any, Callable[[Tensor], Tensor]]:
    """The module, and its forward pass at the recipe's precision."""
    half = recipe["precision"] == "bfloat16"
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    torch.backends.cudnn.benchmark = True
    torch.set_float32_matmul_precision("high" if DEVICE == "cuda" else "highest")
    network: Any = NETWORKS[model](CLASSES, recipe["image_size"])
    network.to(DEVICE, memory_format=torch.channels_last)

    def logits(images: Tensor) -> Tensor:
        with torch.autocast(DEVICE, torch.bfloat16, enabled=half):
            return network(images.float()).float()

    options: dict[str, Any] = {"freezing": True, "triton.cudagraphs": DEVICE == "cuda"}
    return network, torch.compile(logits, options=options) if compiled else logits


def _stepper(network: Any, logits: Callable[[Tensor], Tensor], recipe: dict[str, Any]) -> tuple[Any, Any]:
    # Adam's coupled decay is the gradient of the L2 term, at no cost.
    decayed = [p for p in network.parameters() if p.ndim == 4 or (p.ndim == 2 and not recipe["l2"])]
    rest = [p for p in network.parameters() if not any(p is q for q in decayed)]
    groups = [
        {"params": decayed, "weight_decay": 2 * recipe["l2"] or recipe["weight_decay"]},
        {"params": rest},
    ]
    adam = torch.optim.Adam if recipe["l2"] else torch.optim.AdamW
    optimizer: torch.optim.Optimizer = adam(groups, recipe["learning_rate"], eps=1e-7, weight_decay=0, fused=True)
    if recipe["optimizer"] == "sgd":
        optimizer = torch.optim.SGD(groups, recipe["learning_rate"], momentum=0.9, fused=True)

    def step(images: Tensor, labels: Tensor) -> None:
        optimizer.zero_grad()
        functional.cross_entropy(logits(images), labels, label_smoothing=recipe["label_smoothing"]).backward()
        optimizer.step()

    return step, optimizer


def training(model: str, recipe: dict[str, Any], steps: int, compiled: bool = False) -> Work:
    """`steps` steps on one batch."""
    step, _ = _stepper(*network_for(model, recipe, compiled), recipe)
    images, labels = _on_device(generated_batch(recipe["batch_size"], recipe["image_size"]))

    def work() -> None:
        for _ in range(steps):
            step(images, labels)
        _finish()

    return work


def inference(model: str, recipe: dict[str, Any], steps: int, compiled: bool = False) -> Work:
    """Logits for `steps` batches."""
    network, logits = network_for(model, recipe, compiled)
    images, _ = _on_device(generated_batch(recipe["batch_size"], recipe["image_size"]))
    network.eval()

    @torch.no_grad()
    def work() -> None:
        for _ in range(steps):
            logits(images)
        _finish()

    return work


def _turn_and_flip(images: Tensor) -> Tensor:
    mirror, free, turn = torch.rand(3, len(images), device=DEVICE)
    angle = torch.where(free < 0.25, 4 * turn, (4 * turn).floor()) * math.pi / 2
    cos, sin, sign = angle.cos(), angle.sin(), torch.where(mirror < 0.5, 1, -1)
    matrix = torch.stack([cos * sign, sin, 0 * cos, -sin * sign, cos, 0 * cos], 1).view(-1, 2, 3)
    grid = functional.affine_grid(matrix, list(images.shape), align_corners=False)
    turned = functional.grid_sample(images.float(), grid, "nearest", "border", align_corners=False)
    return turned.contiguous(memory_format=torch.channels_last)


def to_accuracy(data: str, recipe: dict[str, Any], target: float | None) -> Work:
    """Train DieNet by our recipe until its validation accuracy reaches `target`; with none, to the end, and test."""

    def work() -> Figures:
        (images, labels), validation, test = map(_on_device, paper_split(data, recipe["image_size"]))
        network, logits = network_for("dienet", recipe, compiled=False)
        step, optimizer = _stepper(network, logits, recipe)
        steps = recipe["epochs"] * math.ceil(len(labels) / recipe["batch_size"])
        schedule = torch.optim.lr_scheduler.OneCycleLR(
            optimizer,
            recipe["learning_rate"],
            steps,
            pct_start=0.1,
            anneal_strategy="linear",
            cycle_momentum=False,
        )

        @torch.no_grad()
        def accuracy(images: Tensor, labels: Tensor) -> float:
            network.eval()
            return (torch.cat([logits(part) for part in images.split(32)]).argmax(1) == labels).float().mean().item()

        for epoch in range(1, recipe["epochs"] + 1):
            network.train()
            for rows in torch.randperm(len(labels), device=DEVICE).split(recipe["batch_size"]):
                step(_turn_and_flip(images[rows]), labels[rows])
                schedule.step()
            if accuracy(*validation) >= (target or math.inf):
                return {"reached": True, "epochs": epoch}
        return {"reached": False} if target else {"accuracy": accuracy(*test)}

    return work
