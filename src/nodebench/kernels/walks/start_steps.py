"""Skip-gram steps for line and nerd: a walk's first node against the later ones, each with its own noise."""

import numpy as np

from nodebench.kernels import no_allocation
from nodebench.kernels.walks.sampling import draw
from nodebench.kernels.walks.skipgram import FIRST, LAST, SKIPPED, TARGET_STOP, Steps


@no_allocation
def start_steps(
    walks: np.ndarray,
    stride: int,
    offsets: tuple[int, int],
    noises: tuple[np.ndarray, np.ndarray],
    negatives: int,
    random: np.ndarray,
    steps: Steps,
) -> None:
    """One step per walk, with positives from columns 1, 1 + stride, ...

    Even and odd columns play different roles: each has its `offsets` entry into the table, and its noise.
    """
    spans, inputs, targets, labels = steps
    filled = 0
    for walk in range(len(walks)):
        inputs[walk] = offsets[0] + walks[walk, 0]
        for column in range(1, walks.shape[1], stride):
            offset, noise = offsets[column & 1], noises[column & 1]
            targets[filled], labels[filled] = offset + walks[walk, column], 1
            for slot in range(filled + 1, filled + 1 + negatives):
                targets[slot], labels[slot] = offset + draw(noise, 0, len(noise), random), 0
            filled += 1 + negatives
        spans[walk, FIRST], spans[walk, LAST] = walk, walk + 1
        spans[walk, SKIPPED], spans[walk, TARGET_STOP] = -1, filled
