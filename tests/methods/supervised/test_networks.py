from unittest.mock import patch

import numpy as np
import pytest
import torch
from methods.supervised.planted import halves, planted

from nodebench.errors import NodebenchError
from nodebench.methods import Diverged, registry
from nodebench.methods.supervised._layers import Attention, Convolution, Edges, MeanAndSelf
from nodebench.methods.supervised._training import Dropout


def twins(name):
    """Our layer, and PyTorch Geometric's with the same weights."""
    # Importing PyTorch Geometric 2.8 calls this, which torch has removed.
    with patch.object(torch.jit, "script", lambda plain: plain, create=True):
        geometric = pytest.importorskip("torch_geometric.nn")
    if name == "gcn":
        ours, theirs = Convolution(5, 6), geometric.GCNConv(5, 6)
        theirs.lin.weight.data = ours.linear.weight.data
    elif name == "sage":
        ours, theirs = MeanAndSelf(5, 6), geometric.SAGEConv(5, 6)
        theirs.lin_l.weight.data, theirs.lin_r.weight.data = ours.linear.weight.data, ours.own.weight.data
        theirs.lin_l.bias.data = ours.own.bias.data
    else:
        ours, theirs = Attention(5, 6, heads=2), geometric.GATConv(5, 3, heads=2)
        theirs.lin.weight.data = ours.linear.weight.data
        theirs.att_dst.data, theirs.att_src.data = ours.attention.data[None].unbind(-1)
    return ours, theirs


@pytest.mark.parametrize("way", ["kernels", "as on a GPU"])
@pytest.mark.parametrize("name", ["gcn", "sage", "gat"])
def test_layers_and_their_gradients_are_pytorch_geometrics(name, way):
    torch.manual_seed(0)
    adjacency, (ours, theirs) = planted(40).graph.simple, twins(name)
    edges = Edges(ours.matrix(adjacency), "cpu")
    if way != "kernels":
        edges.gather = lambda values, weights=edges.weights: edges.gather_by_torch(values, weights)
    values, slopes = torch.randn(40, 5, requires_grad=True), torch.randn(40, 6)
    outputs = ours(values, edges), theirs(values, torch.tensor(np.array(adjacency.tocoo().coords)).long())
    torch.testing.assert_close(*outputs)
    torch.testing.assert_close(*(torch.autograd.grad(output, values, slopes)[0] for output in outputs))


def test_dropout_drops_its_share_and_keeps_the_mean():
    dropped = Dropout(0.3, np.random.default_rng(0))(torch.ones(999, 101))
    assert ((dropped == 0).float().mean().item(), dropped.mean().item()) == pytest.approx((0.3, 1), abs=0.01)


def test_a_gpu_is_used_only_when_asked_for(monkeypatch):
    graph, _, _ = halves(planted(40))
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert registry.create("gcn").model_dump()["device"] == "cpu"
    with pytest.raises(NodebenchError, match="no GPU"):
        registry.create("gcn", device="cuda").fit(graph, 0)


def test_a_loss_that_blows_up_is_no_result():
    with pytest.raises(Diverged):
        registry.create("sage", learning_rate=1e30, epochs=20).fit(halves(planted(40))[0], 0)
