"""An autoencoder's output layer at listed cells only, with its gradients."""

import numpy as np

from nodebench.kernels import no_allocation
from nodebench.kernels.simd.rows import prefetch_row

AHEAD = 3


@no_allocation
def add_cell_gradients(
    cells: tuple[np.ndarray, np.ndarray],
    target: float,
    emphases: np.ndarray,
    sigmoid: bool,
    inputs: tuple[np.ndarray, np.ndarray, np.ndarray],
    gradients: tuple[np.ndarray, np.ndarray, np.ndarray],
    errors: np.ndarray,
) -> None:
    """Add the gradients of the sum of emphasis * error^2 over the cells (rows, columns), and fill in `errors`.

    error = activation(hidden[row] . weights[column] + biases[column]) - target, and the activation is ReLU unless
    `sigmoid`. Both `inputs` and `gradients` are (hidden, weights, biases). Cells go fastest in order of row.
    """
    rows, columns = cells
    hidden, weights, biases = inputs
    hidden_gradient, weight_gradient, bias_gradient = gradients
    zero, one = np.float32(0), np.float32(1)
    for cell in range(len(rows)):
        upcoming = columns[min(cell + AHEAD, len(rows) - 1)]
        prefetch_row(weights, upcoming)
        prefetch_row(weight_gradient, upcoming)
        row, column = np.uint32(rows[cell]), np.uint32(columns[cell])
        score = biases[column]
        for unit in range(hidden.shape[1]):
            score += hidden[row, unit] * weights[column, unit]
        output = one / (one + np.exp(-score)) if sigmoid else max(score, zero)
        errors[cell] = output - np.float32(target)
        steepness = output * (one - output) if sigmoid else np.float32(score > 0)
        slope = (emphases[cell] + emphases[cell]) * errors[cell] * steepness
        if slope:
            bias_gradient[column] += slope
            for unit in range(hidden.shape[1]):
                hidden_gradient[row, unit] += slope * weights[column, unit]
            for unit in range(hidden.shape[1]):
                weight_gradient[column, unit] += slope * hidden[row, unit]
