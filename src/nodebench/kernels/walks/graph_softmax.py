"""GraphGAN's generator: walks on each root's breadth-first tree, which is grown only as far as they go."""

from typing import NamedTuple

import numpy as np

from nodebench.kernels import kernel, no_allocation
from nodebench.kernels.walks.random_walks import END
from nodebench.kernels.walks.sampling import uniform

# The columns of the choices that `sample_trees` lists.
PATH, HERE, CHOSEN, RIVAL = range(4)


class Scores(NamedTuple):
    """An undirected CSR graph on which edge i -> j scores `dots[edge] + bias[j]`."""

    bounds: np.ndarray
    ends: np.ndarray
    dots: np.ndarray
    bias: np.ndarray
    component_size: np.ndarray


class Tree(NamedTuple):
    """Arrays by place in the breadth-first queue. The root is place 0, and siblings stand side by side."""

    node: np.ndarray
    parent: np.ndarray
    edge: np.ndarray  # from the parent
    children: np.ndarray  # bounds, known for the first `expanded[0]` places
    running_share: np.ndarray  # cumulative probability among siblings
    upward: np.ndarray  # probability of stepping to the parent, or -1 until it is needed
    expanded: np.ndarray
    seen_from: np.ndarray  # by node: the last root that reached it

    @classmethod
    def room(cls, nodes: int) -> Tree:
        node, parent, edge, children = np.empty((4, nodes + 1), dtype=np.int32)
        shares, upward = np.empty((2, nodes), dtype=np.float64)
        return cls(
            node, parent, edge, children, shares, upward, np.zeros(1, np.int64), np.full(nodes, -1, np.int32)
        )


@no_allocation
def _prepare(scores: Scores, tree: Tree, place: int) -> None:
    """Grow the tree until this place's children are known, and take the softmax over them and its parent."""
    bounds, ends, dots, bias, component_size = scores
    node, parent, edge_to, children, running_share, upward, expanded, seen_from = tree
    root = node[0]
    for head in range(expanded[0], place + 1):
        tail = children[head]
        if tail < component_size[root]:
            for edge in range(np.uint32(bounds[node[head]]), np.uint32(bounds[node[head] + 1])):
                end = np.uint32(ends[edge])
                if seen_from[end] != root:
                    seen_from[end] = root
                    node[tail], parent[tail], edge_to[tail], upward[tail] = end, head, edge, -1
                    tail += 1
        children[head + 1], expanded[0] = tail, head + 1

    first, last = children[place], children[place + 1]
    highest = -np.inf
    for child in range(first, last):
        running_share[child] = dots[edge_to[child]] + bias[node[child]]
        highest = max(highest, running_share[child])
    total = 0.0
    for child in range(first, last):
        total += np.exp(running_share[child] - highest)
        running_share[child] = total
    for child in range(first, last):
        running_share[child] /= total
    if place == 0:
        upward[place] = 0
    else:
        upward[place] = 1 / (1 + total * np.exp(highest - dots[edge_to[place]] - bias[node[parent[place]]]))


@no_allocation
def _step(scores: Scores, tree: Tree, place: int, may_go_up: bool, random: np.ndarray) -> int:
    """A child or the parent, by the softmax of their scores; END if there is nowhere to go."""
    _, parent, _, children, running_share, upward, _, _ = tree
    if upward[place] < 0:
        _prepare(scores, tree, place)
    low, high = children[place], children[place + 1] - 1
    if high < low:
        return parent[place] if may_go_up else END
    if may_go_up and uniform(random) < upward[place]:
        return parent[place]
    point = uniform(random)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if running_share[middle] <= point else (low, middle)
    return low


@no_allocation
def _generate(scores: Scores, tree: Tree, back_to_root: bool, random: np.ndarray) -> int:
    """The place from which a walk from the root first steps up, or END if it is stuck at a child of the root."""
    place = 0
    while True:
        may_go_up = place > 0 and (back_to_root or tree.parent[place] > 0)
        following = _step(scores, tree, place, may_go_up, random)
        if following == END:
            return END
        if following < place:
            return place
        place = following


@kernel
def sample_trees(
    scores: Scores,
    tree: Tree,
    roots: np.ndarray,
    random: np.ndarray,
    fakes: np.ndarray,
    generated: np.ndarray,
) -> np.ndarray:
    """Sample for both players, from distinct roots that have neighbours.

    `fakes` gets a generated node beside each of a root's edges, or END throughout if a walk was stuck. Each root's
    row of `generated` gets the nodes at which further walks end. The result lists those walks' choices: the walk's
    flat position in `generated`, the node where it stood, the one that it chose, and a second draw from there.
    """
    node, parent = tree.node, tree.parent
    choices = [np.int32(0) for _ in range(0)]
    for number, root in enumerate(roots):
        node[0], tree.children[0], tree.upward[0], tree.expanded[0] = root, 1, -1, 0
        tree.seen_from[root] = root
        for edge in range(scores.bounds[root], scores.bounds[root + 1]):
            place = _generate(scores, tree, False, random)
            if place == END:
                fakes[scores.bounds[root] : scores.bounds[root + 1]] = END
                break
            fakes[edge] = node[place]
        for path in range(generated.shape[1]):
            place = _generate(scores, tree, True, random)
            generated[number, path], chosen = node[place], parent[place]
            while True:
                rival = _step(scores, tree, place, place > 0, random)
                if rival != chosen:
                    position = np.int32(number * generated.shape[1] + path)
                    choices.extend((position, node[place], node[chosen], node[rival]))
                if place == 0:
                    break
                place, chosen = parent[place], place
    return np.array(choices).reshape(-1, 4)
