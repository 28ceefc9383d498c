"""TrueSkill for games between two players, with the usual constants (Herbrich, Minka and Graepel, 2006)."""

import math

import numpy as np

from nodebench.kernels import kernel

START_MEAN = 25.0
START_VARIANCE = (25 / 3) ** 2
BETA = 25 / 6
TAU = 25 / 300
DRAW_MARGIN = 0.740466


@kernel
def play(losers: np.ndarray, winners: np.ndarray, means: np.ndarray, variances: np.ndarray) -> None:
    for game in range(len(losers)):
        loser, winner = losers[game], winners[game]
        variances[loser] += TAU**2
        variances[winner] += TAU**2
        spread = math.sqrt(2 * BETA**2 + variances[loser] + variances[winner])
        lead = max((means[winner] - means[loser] - DRAW_MARGIN) / spread, -30.0)
        surprise = math.sqrt(2 / math.pi) * math.exp(-lead * lead / 2) / math.erfc(-lead / math.sqrt(2))
        means[winner] += variances[winner] * surprise / spread
        means[loser] -= variances[loser] * surprise / spread
        shrink = surprise * (surprise + lead) / spread**2
        variances[winner] *= 1 - variances[winner] * shrink
        variances[loser] *= 1 - variances[loser] * shrink
