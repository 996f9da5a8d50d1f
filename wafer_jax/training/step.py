"""The one training step, for every network, optimiser and number of devices."""

from collections.abc import Callable
from typing import Any, NamedTuple

import chex
import flax.linen as nn
import jax
import jax.numpy as jnp
import optax
from jax import Array

from wafer_jax.training.devices import Layout, on_cpu
from wafer_jax.training.forward import as_float
from wafer_jax.training.recipe import Recipe

Augment = Callable[[Array, Any], Any]
"""(key, a batch as it is stored) -> the model's inputs."""


class State(NamedTuple):
    """All that a step reads and changes."""

    step: Array
    key: Array
    variables: dict[str, Any]
    optimizer: optax.OptState


class Batches(NamedTuple):
    """Several steps' examples: every array starts (steps, batch). Padding has weight 0."""

    inputs: Any
    labels: Any
    weights: Any


def init_state(
    model: nn.Module,
    optimizer: optax.GradientTransformation,
    inputs: Any,
    seed: int,
    layout: Layout,
) -> State:
    """Fresh weights for a batch shaped like `inputs`, the same on every device."""

    def init() -> State:
        weights_key, steps_key = jax.random.split(jax.random.PRNGKey(seed))
        variables = dict(model.init(weights_key, jax.tree.map(lambda x: jnp.zeros((1, *x.shape[1:])), inputs)))
        return State(jnp.zeros((), jnp.int32), steps_key, variables, optimizer.init(variables["params"]))

    # It runs once, and optimising it would take several times as long as running it.
    options = {"xla_backend_optimization_level": 0} if on_cpu() else None
    return jax.jit(init, out_shardings=layout.copied, compiler_options=options)()


def make_steps(
    model: nn.Module,
    optimizer: optax.GradientTransformation,
    recipe: Recipe,
    augment: Augment | None,
    layout: Layout,
) -> Callable[[State, Batches], tuple[State, Array]]:
    """A jitted function that takes a step for each batch, and sums loss, hits and weight. It donates the state."""

    def step(state: State, batch: Batches) -> tuple[State, Array]:
        chex.assert_equal_shape_prefix(jax.tree.leaves(batch), 1)
        # Randomness depends on the step alone, so a resumed run repeats exactly.
        augment_key, dropout_key = jax.random.split(jax.random.fold_in(state.key, state.step))
        inputs = as_float(augment(augment_key, batch.inputs) if augment and recipe.augment else batch.inputs)
        weight = batch.weights.sum()
        # A short last batch takes a shorter step, or one odd example in it could undo the whole run.
        fullness = jnp.count_nonzero(batch.weights) / recipe.batch_size

        def objective(params: Any) -> tuple[Array, tuple[Array, Array, Any]]:
            variables = {**state.variables, "params": params}
            logits, changed = model.apply(variables, inputs, True, mutable="batch_stats", rngs={"dropout": dropout_key})
            targets = optax.smooth_labels(jax.nn.one_hot(batch.labels, logits.shape[-1]), recipe.label_smoothing)
            loss = (optax.softmax_cross_entropy(logits, targets) * batch.weights).sum() / weight
            if recipe.l2:
                loss += recipe.l2 * sum(jnp.square(w).sum() for w in jax.tree.leaves(params) if w.ndim == 4)
            return fullness * loss, (loss, logits, changed)

        params = state.variables["params"]
        grads, (loss, logits, changed) = jax.grad(objective, has_aux=True)(params)
        updates, optimizer_state = optimizer.update(grads, state.optimizer, params)
        variables = {**changed, "params": optax.apply_updates(params, updates)}
        hits = ((logits.argmax(-1) == batch.labels) * batch.weights).sum()
        return State(state.step + 1, state.key, variables, optimizer_state), jnp.stack([loss * weight, hits, weight])

    def steps(state: State, batches: Batches) -> tuple[State, Array]:
        state, totals = jax.lax.scan(step, state, batches)
        return state, totals.sum(0)

    return jax.jit(steps, donate_argnums=0, out_shardings=layout.copied)
