"""How a model is trained."""

from collections.abc import Callable
from dataclasses import dataclass

import jax
import optax

from wafer_jax.errors import SettingError, choose
from wafer_jax.models import PRECISIONS

_LARGEST_IMAGE = 1024


def _kernels(params: optax.Params) -> optax.Params:
    return jax.tree.map_with_path(lambda path, _: path[-1].key == "kernel", params)


def _adam(rate: optax.Schedule, decay: float) -> optax.GradientTransformation:
    return optax.adamw(rate, eps=1e-7, weight_decay=decay, mask=_kernels)  # Keras' epsilon


def _sgd(rate: optax.Schedule, decay: float) -> optax.GradientTransformation:
    return optax.chain(optax.trace(0.9), optax.add_decayed_weights(decay, _kernels), optax.scale_by_learning_rate(rate))


OPTIMIZERS: dict[str, Callable[[optax.Schedule, float], optax.GradientTransformation]] = {
    "adam": _adam,
    "sgd": _sgd,
}


@dataclass(frozen=True)
class Recipe:
    """Every setting that changes the weights. It is plain data, stored with each run and model."""

    optimizer: str
    learning_rate: float
    batch_size: int
    epochs: int
    image_size: int
    one_cycle: bool = False
    """Raise the rate over the first tenth of the steps, then lower it to nothing."""
    weight_decay: float = 0.0
    l2: float = 0.0
    """Times the convolution kernels' sum of squares, added to the loss."""
    label_smoothing: float = 0.0
    augment: bool = False
    balanced: bool = False
    """Weigh each class's loss by the inverse of its frequency."""
    precision: str = "float32"
    """Of the computation. Weights are always float32."""

    def __post_init__(self) -> None:
        choose("optimizer", self.optimizer, OPTIMIZERS)
        choose("precision", self.precision, PRECISIONS)
        for name in ("learning_rate", "batch_size", "epochs", "image_size"):
            if not getattr(self, name) > 0:
                raise SettingError(f"the {name.replace('_', ' ')} must be above 0, not {getattr(self, name)}")
        if self.image_size > _LARGEST_IMAGE:
            raise SettingError(f"the image size can be at most {_LARGEST_IMAGE}, not {self.image_size}")

    def make_optimizer(self, steps: int) -> optax.GradientTransformation:
        """The optimiser for a run of `steps` steps."""
        peak, warm = self.learning_rate, steps // 10
        rate = optax.constant_schedule(peak)
        if self.one_cycle:
            rise, fall = (
                optax.linear_schedule(peak / 25, peak, warm),
                optax.linear_schedule(peak, 0, steps - warm),
            )
            rate = optax.join_schedules([rise, fall], [warm])
        return OPTIMIZERS[self.optimizer](rate, self.weight_decay)
