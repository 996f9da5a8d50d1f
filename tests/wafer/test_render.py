import jax
import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from wafer_jax.wafer.augment import other_views, turn_and_flip
from wafer_jax.wafer.render import render

maps = arrays(np.uint8, array_shapes(min_dims=2, max_dims=2, max_side=90), elements=st.integers(1, 2))


def test_the_papers_input_is_the_nearest_die_at_0_or_255():
    cells = np.array([[0, 1], [2, 1]], np.uint8)
    np.testing.assert_array_equal(
        render([cells], "states", 4)[0], 255 * np.eye(3)[np.kron(cells, np.ones((2, 2), int))]
    )


@given(maps)
def test_areas_keep_the_yield_and_ignore_margins_neighbours_and_turns(cells):
    image, padded, turned, _ = render([cells, np.pad(cells, ((1, 3), (2, 0))), np.rot90(cells), 3 - cells], "areas", 32)
    assert abs(image[..., 1].mean() / 255 - (cells == 2).mean()) < 0.005
    np.testing.assert_array_equal(image, padded)
    np.testing.assert_allclose(image, render([cells], "areas", 32)[0], atol=1)
    np.testing.assert_allclose(np.rot90(image).astype(int), turned, atol=1)


def test_a_thin_scratch_stays_bright_on_a_large_map_and_a_lone_fail_does_not():
    cells = np.ones((384, 384), np.uint8)
    cells[100, 50:300] = cells[300, 300] = 2
    clusters = render([cells], "areas", 64)[0, ..., 2]
    assert clusters[16, 10:45].min() > 250
    assert not clusters[30:].any()


def test_many_images_are_memory_mapped(monkeypatch):
    cells = [np.full((5, 5), 2, np.uint8)] * 3
    in_memory = render(cells, "areas", 8)
    monkeypatch.setattr("wafer_jax.files.scratch._MOST_BYTES_IN_MEMORY", 100)
    mapped = render(cells, "areas", 8)
    assert isinstance(mapped, np.memmap)
    np.testing.assert_array_equal(mapped, in_memory)


def test_augmentation_gives_all_eight_exact_views_and_free_turns_that_keep_the_radius():
    image = np.random.default_rng(0).integers(0, 200, (1, 16, 16, 1), np.uint8)
    image[0, 5, 12] = 255
    turned = np.array(turn_and_flip(jax.random.key(0), np.repeat(image, 200, 0)))
    exact = {view.tobytes() for view in (image, *other_views(image))}
    assert len(exact) == 8
    assert exact < {view.tobytes() for view in turned}
    radii = np.hypot(*(np.argwhere(turned == 255)[:, 1:3] - 7.5).T)
    assert np.abs(radii - np.hypot(2.5, 4.5)).max() < 0.75
