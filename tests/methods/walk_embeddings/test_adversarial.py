"""The pair losses of dwns and graphgan against NumPy, and dwns's own parts."""

import numpy as np
import pytest
from scipy import sparse

from nodebench import datasets
from nodebench.graph import Graph, compact
from nodebench.kernels.pairs.logistic import BIAS, Batch, Loss, Model, Pairs, gradient, train_pairs
from nodebench.kernels.walks.contexts import context_pairs
from nodebench.kernels.walks.random_walks import Walker
from nodebench.kernels.walks.sampling import alias_table, stream
from nodebench.methods import Diverged
from nodebench.methods.embeddings.dwns import Dwns, Proximity, shuffling_stride
from nodebench.methods.ranking import top_neighbors

ROWS, DIM, COUNT = 9, 5, 30


@pytest.fixture
def model():
    model, rng = Model.zeros(ROWS + 1, DIM), np.random.default_rng(0)
    model.table[:, :DIM], model.scalars[:, BIAS] = (
        rng.normal(0, 0.6, (ROWS + 1, DIM)),
        rng.normal(size=ROWS + 1),
    )
    return model


@pytest.fixture
def pairs():
    rng = np.random.default_rng(1)
    ends = rng.integers(ROWS, size=(2, COUNT), dtype=np.int32)
    return Pairs(*ends, np.float32(rng.integers(2, size=COUNT)), *rng.random((2, COUNT), dtype=np.float32))


def parameters(model):
    return np.column_stack([model.table[:, :DIM], model.scalars[:, BIAS]]).astype(float)


def formula(values, pairs, shifts=None):
    left, right = values[pairs.left, :DIM], values[pairs.right, :DIM]
    if shifts is not None:
        left, right = (
            left + pairs.reach[:, None] * shifts[pairs.left],
            right + pairs.reach[:, None] * shifts[pairs.right],
        )
    return pairs.weight @ np.logaddexp(
        0, (1 - 2 * pairs.label) * (np.vecdot(left, right) + values[pairs.right, DIM])
    )


def finite_differences(loss, values):
    steps = 1e-5 * np.eye(values.size).reshape(-1, *values.shape)
    return np.reshape([(loss(values + step) - loss(values - step)) / 2e-5 for step in steps], values.shape)


def computed(model, pairs, loss):
    """Both losses, and the gradients and perturbations by row."""
    batch = Batch.room(model, COUNT)
    used, clean, perturbed = gradient(model, pairs, 0, COUNT, loss, batch)
    assert used == ROWS
    slots = batch.slot_of[:ROWS]
    gradients = np.column_stack([batch.gradients[slots, :DIM], batch.bias_gradients[slots]])
    return clean, perturbed, gradients, batch.perturbations[slots, :DIM]


def test_the_whole_gradient_matches_finite_differences(model, pairs):
    values = parameters(model)[:ROWS]
    slopes = finite_differences(lambda values: formula(values, pairs), values)[:, :DIM]
    shifts = 0.5 * slopes / np.linalg.norm(slopes, axis=1, keepdims=True)

    def total(values):
        penalty = (
            0.01 * (values[[pairs.left, pairs.right], :DIM] ** 2).sum()
            + 0.02 * (values[pairs.right, DIM] ** 2).sum()
        )
        return formula(values, pairs) + 0.7 * formula(values, pairs, shifts) + penalty / 2

    clean, perturbed, gradients, perturbations = computed(model, pairs, Loss(0.7, 0.5, 0.01, 0.02))
    np.testing.assert_allclose(perturbations, shifts, atol=1e-5)
    np.testing.assert_allclose(
        [clean, perturbed], [formula(values, pairs), formula(values, pairs, shifts)], rtol=1e-5
    )
    np.testing.assert_allclose(gradients, finite_differences(total, values), atol=1e-4)


def test_small_perturbations_have_length_epsilon_and_raise_the_loss(model, pairs):
    pairs.reach[:] = 1
    clean, perturbed, _, perturbations = computed(model, pairs, Loss(1.0, 0.01))
    np.testing.assert_allclose(np.linalg.norm(perturbations, axis=1), 0.01, rtol=1e-5)
    assert perturbed > clean


def test_without_perturbation_the_total_is_a_multiple_of_the_clean_loss(model, pairs):
    clean, perturbed, gradients, _ = computed(model, pairs, Loss(0.7, 0.0))
    assert clean + 0.7 * perturbed == pytest.approx(1.7 * clean)
    np.testing.assert_allclose(gradients, 1.7 * computed(model, pairs, Loss())[2], atol=1e-5)


def test_a_linear_loss_is_minus_the_weighted_scores(model, pairs):
    def total(values):
        return -pairs.weight @ (
            np.vecdot(values[pairs.left, :DIM], values[pairs.right, :DIM]) + values[pairs.right, DIM]
        )

    gradients = computed(model, pairs, Loss(linear=True))[2]
    np.testing.assert_allclose(gradients, finite_differences(total, parameters(model)[:ROWS]), atol=1e-4)


def test_rows_in_every_batch_follow_adam_and_others_stay(model, pairs):
    values, mean, square = parameters(model), 0, 0
    for step in range(1, 6):
        slopes = finite_differences(lambda values: formula(values, pairs), values)
        mean, square = 0.9 * mean + 0.1 * slopes, 0.999 * square + 0.001 * slopes**2
        values -= 0.05 * mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.999**step)) + 1e-8)
    train_pairs(model, pairs.part(np.tile(np.arange(COUNT), 5)), COUNT, Loss(), 0.05)
    np.testing.assert_allclose(parameters(model), values, atol=1e-4)


@pytest.mark.parametrize("density", [0.02, 0.4])
def test_close_pairs_are_perturbed_less(density):
    def normalised(matrix):
        return matrix / np.sqrt(np.outer(*[np.maximum(matrix.sum(axis=1), 1e-30)] * 2))

    weights = sparse.random_array((50, 50), density=density, rng=2).toarray()
    weights += weights.T
    once = normalised(weights)
    closeness = normalised((once + once @ once) / 2)
    walks = Walker(compact(weights > 0)).walks(np.flatnonzero(weights.any(axis=1)), 6, stream(0))
    reaches = Proximity(compact(weights)).reaches(walks, 3)
    for position, other in np.ndindex(6, 6):
        if abs(other - position) <= 3:
            expected = 1 - closeness[walks[:, position], walks[:, other]] / closeness.max()
            np.testing.assert_allclose(reaches[:, position, other - position + 3], expected, atol=1e-5)


def test_an_epoch_has_each_pair_of_the_window_once_with_other_nodes_as_noise():
    walks = np.arange(24, dtype=np.int32).reshape(3, 8)
    reaches = np.random.default_rng(0).random((3, 8, 5), dtype=np.float32)
    pairs = Pairs(*np.zeros((2, 360), np.int32), *np.ones((3, 360), np.float32))
    count = context_pairs(
        walks, reaches, 0, shuffling_stride(120), 120, alias_table(np.ones(24)), 2, stream(0), pairs
    )
    left, right, label, _, reach = (column[:count].reshape(-1, 3) for column in pairs)
    node, context = left[:, 0], right[:, 0] - 24
    expected = [(a, b) for a, b in np.ndindex(24, 24) if a // 8 == b // 8 and abs(a - b) <= 2]
    assert sorted(zip(node, context, strict=True)) == expected
    assert (label == [1, 0, 0]).all()
    assert (left == node[:, None]).all()
    assert ((right[:, 1:] - 24 != node[:, None]) & (right[:, 1:] != right[:, :1])).all()
    assert (reach[:, 0] == reaches[node // 8, node % 8, context - node + 2]).all()
    assert (reach[:, 1:] == 1).all()


def test_the_adversary_plays_by_default_after_pretraining():
    ring = Graph.from_pairs((node, (node + 1) % 40) for node in range(40))
    fitted = Dwns(dim=8).fit(ring, 0)
    clean, perturbed = fitted.curves["loss"], fitted.curves["perturbed_loss"]
    assert perturbed[0] == clean[0]
    assert (np.array(perturbed[1:]) > clean[1:]).all()
    assert abs(fitted.vectors - Dwns(dim=8, epsilon=0).fit(ring, 0).vectors).max() > 1e-3


def precision_on_demo(**settings):
    """The share of each node's ten nearest nodes that have its label."""
    dataset = datasets.load("demo").dataset
    fitted, labels = Dwns(dim=32, **settings).fit(dataset.graph, 0), dataset.labels.members.indices
    nearest, _ = top_neighbors(fitted, dataset.graph, np.arange(len(labels)), 10)
    return np.mean(labels[nearest] == labels[:, None])


def test_the_adversary_beats_its_ablation_and_no_strength_falls_to_chance():
    without = precision_on_demo(**Dwns.ablation)
    assert precision_on_demo() > without + 0.01
    assert precision_on_demo(strength=0.9) > without - 0.05


def test_a_fixed_epsilon_that_shrinks_the_vectors_to_nothing_is_a_failure():
    with pytest.raises(Diverged, match="too long for this graph"):
        precision_on_demo(epsilon=1.1)
