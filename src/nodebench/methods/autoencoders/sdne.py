"""SDNE."""

from nodebench.methods.autoencoders._autoencoder import Autoencoder


class Sdne(Autoencoder):
    """SDNE: an autoencoder of adjacency rows, whose codes y are the embedding.

    loss = (alpha L1 + L2) / n + decay * sum of squared weights
    L1 = sum A[i, j] |y_i - y_j|^2        L2 = |(A_hat - A) * B|^2, with B = beta on edges and 1 elsewhere

    The layers and training are those that Chen et al. compare MTGAE with, not the authors' pretrained network.
    """

    name = "sdne"
    citation = "Wang, Cui and Zhu, Structural deep network embedding, KDD 2016"
