import os
import socket
import subprocess
import sys
import time
from dataclasses import replace

import chex
import jax
import numpy as np
import pytest

from tests.training import tiny
from wafer_jax import InputError
from wafer_jax.models.fusion import Fusion, Inputs
from wafer_jax.training import loop
from wafer_jax.training.devices import Layout, place
from wafer_jax.training.feed import Examples
from wafer_jax.training.loop import Session, best_epoch
from wafer_jax.training.recipe import Recipe
from wafer_jax.training.step import Batches, init_state, make_steps


@pytest.fixture(scope="module")
def unbroken():
    return tiny.run()


def start(folder, feed="device", pause=0, **environment):
    command = [sys.executable, tiny.__file__, folder, feed, str(pause)]
    environment = {**os.environ, "JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": "1", **environment}
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment)


def finish(process):
    """The first epoch that it reported, and on how many devices."""
    lines = [line.split() for line in process.communicate(timeout=300)[0].splitlines() if line[:1].isdigit()]
    assert process.returncode == 0
    return tuple(map(int, lines[0]))


def kill_after(process, epochs, seconds):
    with process:
        next(line for line in process.stdout if line.startswith(f"{epochs} "))
        time.sleep(seconds)
        process.kill()


def test_it_learns_and_returns_the_best_epochs_weights(unbroken):
    images, labels = tiny.examples(21, 1)
    best = unbroken.history[best_epoch(unbroken.history)]
    logits = tiny.Tiny().apply(unbroken.variables, images)
    assert best["validation_accuracy"] > 0.9
    assert -jax.nn.log_softmax(logits)[np.arange(21), labels].mean() == pytest.approx(best["validation_loss"], 1e-4)


def test_an_earlier_epoch_is_kept_if_it_validated_better(monkeypatch):
    accuracies = iter([0.9, 0.5, 0.9])
    monkeypatch.setattr(loop, "_validate", lambda *_: {"validation_accuracy": next(accuracies), "validation_loss": 1})
    chex.assert_trees_all_equal(*(tiny.run(epochs=n, one_cycle=False).variables for n in (2, 1)))


def test_sgd_learns_too():
    history = tiny.run(optimizer="sgd", learning_rate=0.1).history
    assert history[-1]["loss"] < history[0]["loss"] / 2


def test_balanced_weights_count_each_class_alike():
    """With inputs that say nothing, the best answer is the classes' shares of the weight."""
    examples = Examples(Inputs(None, np.zeros((40, 1), np.float32)), np.int32(np.arange(40) < 4))
    for balanced, share in ((False, 0.1), (True, 0.5)):
        recipe = Recipe("adam", 0.2, 40, 80, 1, one_cycle=True, balanced=balanced)
        trained = loop.train(Fusion(2, None, (), 0), recipe, examples, None, seed=0, session=Session())
        assert jax.nn.softmax(trained.variables["params"]["head"]["bias"])[1] == pytest.approx(share, abs=0.02)


def test_an_example_in_a_short_batch_pulls_no_harder_than_one_in_a_full_batch():
    """Five like examples in batches of four: a step and a quarter, and momentum's 0.9 of the first again."""
    examples = Examples(Inputs(None, np.zeros((5, 1), np.float32)), np.zeros(5, np.int32))
    trained = loop.train(
        Fusion(2, None, (), 0), Recipe("sgd", 1e-3, 4, 1, 1), examples, None, seed=0, session=Session()
    )
    assert trained.variables["params"]["head"]["bias"][0] == pytest.approx(0.5e-3 * (1.25 + 0.9), rel=1e-3)


def test_both_feeds_give_the_same_run(unbroken):
    np.testing.assert_array_equal(tiny.flat(tiny.run(Session(feed="tfdata"))), tiny.flat(unbroken))


def test_several_steps_a_dispatch_give_the_same_run(unbroken, monkeypatch):
    monkeypatch.setattr(loop, "steps_a_dispatch", lambda: 3)
    np.testing.assert_allclose(tiny.flat(tiny.run()), tiny.flat(unbroken), atol=1e-4)


def test_a_loss_that_turns_nan_stops_the_run():
    with pytest.raises(InputError, match=r"NaN or infinite in epoch 1.*learning rate"):
        tiny.run(optimizer="sgd", learning_rate=1e30, l2=1.0)


def test_the_step_compiles_once_donates_its_state_and_adds_l2_of_the_convolutions():
    layout, recipe = Layout(jax.devices()[:1]), replace(tiny.RECIPE, learning_rate=1e-12)
    images, labels = tiny.examples(8)
    batches = place(Batches(images[None], labels[None], np.ones((1, 8), np.float32)), layout.batches)
    losses = []
    for l2 in (0, 0.5):
        chex.clear_trace_counter()
        optimizer, unchanged = (
            recipe.make_optimizer(2),
            chex.assert_max_traces(lambda key, images: images, n=1),
        )
        steps = make_steps(tiny.Tiny(), optimizer, replace(recipe, l2=l2), unchanged, layout)
        first = init_state(tiny.Tiny(), optimizer, images, 0, layout)
        state, totals = steps(steps(first, batches)[0], batches)
        losses.append(totals[0] / 8)
        assert first.variables["params"]["Dense_0"]["kernel"].is_deleted()
    squares = np.square(state.variables["params"]["Conv_0"]["kernel"]).sum()
    assert losses[1] - losses[0] == pytest.approx(0.5 * squares, 1e-4)


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_a_damaged_checkpoint_is_named(tmp_path):
    tiny.run(Session(tmp_path), epochs=1)
    for file in tmp_path.rglob("d/*"):
        file.write_bytes(b"")
    with pytest.raises(InputError, match="delete it"):
        tiny.run(Session(tmp_path), epochs=1)


def test_a_run_killed_again_and_again_ends_with_the_same_weights(tmp_path):
    finish(start(tmp_path / "whole"))
    for epochs, seconds in ((1, 0.02), (2, 0.09)):  # in a step, then about when it saves
        kill_after(start(tmp_path / "broken", pause=0.01), epochs, seconds)
    assert finish(start(tmp_path / "broken"))[0] >= 2
    np.testing.assert_array_equal(*(np.load(tmp_path / name / "result.npy") for name in ("whole", "broken")))


def test_a_checkpoint_from_four_devices_goes_on_on_two_and_matches_one(unbroken, tmp_path):
    kill_after(start(tmp_path, pause=0.05, JAX_NUM_CPU_DEVICES="4"), 2, 0)
    assert finish(start(tmp_path, JAX_NUM_CPU_DEVICES="2")) == (2, 2)
    np.testing.assert_allclose(np.load(tmp_path / "result.npy"), tiny.flat(unbroken), atol=1e-4)


def test_two_hosts_match_one_device(unbroken, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    cluster = {
        "JAX_COORDINATOR_ADDRESS": address,
        "JAX_COORDINATOR_BIND_ADDRESS": address,
        "WAFER_JAX_HOSTS": "2",
    }
    hosts = [start(tmp_path, "tfdata", WAFER_JAX_HOST=host, **cluster) for host in "01"]
    try:
        assert [finish(host) for host in hosts] == [(0, 2), (0, 2)]
    finally:
        for host in hosts:
            host.kill()
    np.testing.assert_allclose(np.load(tmp_path / "result.npy"), tiny.flat(unbroken), atol=1e-4)
