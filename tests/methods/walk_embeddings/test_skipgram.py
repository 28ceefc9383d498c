"""The compiled skip-gram step against its formula, and the steps that walks turn into."""

import heapq

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from nodebench.kernels.simd.rows import new_table
from nodebench.kernels.walks.sampling import alias_table, stream
from nodebench.kernels.walks.skipgram import Steps, descend
from nodebench.kernels.walks.windows import huffman_paths, own_rows, window_steps
from nodebench.methods.embeddings._hot_rows import HOT_ROWS, HotRows


def random_table(rows, dim, seed=0):
    table = new_table(rows, dim)
    table[:, :dim] = np.random.default_rng(seed).normal(0, dim**-0.25, (rows, dim))
    return table


def one_step(table, inputs, targets, labels, rate, skipped=-1):
    steps = Steps.room(len(inputs), len(targets))
    steps.spans[0] = 0, len(inputs), skipped, len(targets)
    steps.inputs[:], steps.targets[: len(targets)], steps.labels[: len(targets)] = inputs, targets, labels
    return descend(table, steps, 1, rate, rate)


@pytest.mark.parametrize("dim", [2, 16, 100, 256])
@pytest.mark.parametrize("input_count", [1, 2, 7])
def test_a_step_is_the_gradient_of_the_logistic_loss(dim, input_count):
    rng = np.random.default_rng(dim)
    for target_count in [*range(1, 15), 54]:
        table = random_table(30, dim)
        inputs, targets = rng.integers(10, size=input_count), rng.integers(10, 30, size=target_count)
        labels, rate = rng.integers(2, size=target_count), 0.025 if target_count <= 6 else 2e-4
        before = table.astype(float)
        scores = before[inputs] @ before[targets].T
        gains, change = rate * (labels - expit(scores)), np.zeros_like(before)
        np.add.at(change, inputs, gains @ before[targets])
        np.add.at(change, targets, gains.T @ before[inputs])

        loss, sampled = one_step(table, [29, *inputs], targets, labels, rate, skipped=0)

        # A row that is listed twice, or meets several batches, has moved a little by its later turns.
        assert np.linalg.norm(table - before - change) < 0.05 * np.linalg.norm(change)
        if target_count <= 6 and len(set(inputs)) == input_count:
            np.testing.assert_allclose(table - before, change, atol=3e-5)
        assert not table[:, dim:].any()
        assert sampled == input_count
        assert loss == pytest.approx(np.logaddexp(0, (1 - 2 * labels) * scores).sum(), rel=0.02)


def test_a_step_on_a_threads_copy_of_the_hot_rows_equals_one_on_the_rows():
    direct, copied = (random_table(200 + 2 * HOT_ROWS, 8) for _ in range(2))
    targets, labels = np.int32([100, 134, 135, 198]), [1, 0, 0, 1]
    one_step(direct, [3, 4], targets, labels, 0.1)
    with HotRows(copied, range(100, 199), 200).copied(targets):
        assert list(targets >= 200) == [False, False, True, True]
        one_step(copied, [3, 4], targets, labels, 0.1)
    assert np.array_equal(direct[:200], copied[:200])


def test_the_sigmoid_is_accurate_and_saturates():
    for score in [*np.linspace(-12, 12, 97), -1e20, 1e20]:
        table = new_table(2, 2)
        table[0, 0], table[1, :2] = 1, (score, 1)
        one_step(table, [0], [1], [1], 1.0)
        assert table[0, 1] == pytest.approx(expit(-score), abs=5e-5)


@given(
    st.lists(st.integers(0, 1000), min_size=2, max_size=40).filter(
        lambda counts: np.count_nonzero(counts) > 1
    )
)
def test_hierarchical_softmax_is_a_distribution_over_an_optimal_tree(counts):
    counts = np.array(counts)
    bounds, rows, labels, _ = huffman_paths(counts)
    table = random_table(2 * len(counts), 8).astype(float)
    turns = expit((2.0 * labels - 1) * (table[rows] @ table[0]))
    assert sum(
        turns[bounds[node] : bounds[node + 1]].prod() for node in counts.nonzero()[0]
    ) == pytest.approx(1)
    assert rows.min() >= len(counts)

    heap, shortest = sorted(counts[counts > 0]), 0
    while len(heap) > 1:
        merged = heapq.heappop(heap) + heapq.heappop(heap)
        heapq.heappush(heap, merged)
        shortest += merged
    assert counts @ np.diff(bounds) == shortest


def listed_steps(walks, kept_share, codes, noise_weights, negatives):
    steps = Steps.room(walks.size, 20 * walks.size)
    count = window_steps(
        walks, np.float32(kept_share), 4, codes, alias_table(noise_weights), negatives, stream(0), steps
    )
    start = 0
    for first, last, centre, stop in steps.spans[:count]:
        window = [steps.inputs[position] for position in range(first, last) if position != centre]
        yield steps.inputs[centre], window, steps.targets[start:stop], steps.labels[start:stop]
        start = stop


def test_windows_have_a_random_radius_and_weighted_noise():
    walks, weights = np.tile(np.arange(9, dtype=np.int32), (2000, 1)), np.arange(1.0, 10)
    radii, noise = [], []
    for centre, window, targets, labels in listed_steps(walks, np.ones(9), own_rows(9), weights, 5):
        radius = max(abs(np.array(window) - centre))
        assert window == [node for node in range(9) if 0 < abs(node - centre) <= radius]
        assert (targets[0], labels[0], labels[1:].any()) == (9 + centre, 1, False)
        if centre == 4:
            radii.append(radius)
            noise.extend(targets[1:] - 9)
    np.testing.assert_allclose(np.bincount(radii)[1:] / 2000, 0.25, atol=0.04)
    weights[4] = 0
    np.testing.assert_allclose(np.bincount(noise) / len(noise), weights / weights.sum(), atol=0.015)


def test_frequent_nodes_are_thinned_out_and_hierarchical_targets_are_paths():
    walks, codes = np.tile(np.int32([0, 1, 2, -1]), (2000, 1)), huffman_paths(np.array([5, 2, 1]))
    centres = []
    for centre, _, targets, labels in listed_steps(walks, [0.25, 1, 1], codes, np.ones(3), 0):
        path = slice(*codes.bounds[centre : centre + 2])
        assert (list(targets), list(labels)) == (list(codes.rows[path]), list(codes.labels[path]))
        centres.append(centre)
    np.testing.assert_allclose(np.bincount(centres) / 2000, [0.25, 1, 1], atol=0.04)


def test_the_top_of_the_tree_is_thinned_to_its_share_whichever_way_a_path_turns():
    walks = np.tile(np.arange(16, dtype=np.int32), (1000, 1))
    turns = np.zeros((15, 2))
    codes = huffman_paths(np.ones(16, dtype=int), most_share=0.25)
    for _, _, targets, labels in listed_steps(walks, np.ones(16), codes, np.ones(16), 0):
        turns[targets - 16, labels.astype(int)] += 1
    # Eight inner nodes lie on an eighth of the paths each, four on a quarter, two on half and the root on all.
    np.testing.assert_allclose(turns.T / 16_000, [[1 / 16] * 8 + [1 / 8] * 7] * 2, atol=0.008)
