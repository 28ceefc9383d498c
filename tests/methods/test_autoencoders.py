import subprocess
import sys

import networkx as nx
import numpy as np
import pytest
import torch

from nodebench import datasets
from nodebench.errors import NodebenchError
from nodebench.graph import Graph
from nodebench.kernels import threads
from nodebench.methods import Diverged, checks, registry
from nodebench.methods.autoencoders import _emphasis, _output, _training
from nodebench.methods.contract import dense
from nodebench.tasks.classify.protocol import Classify

SMALL = {"dim": 4, "hidden": 8}


@pytest.fixture(autouse=True)
def one_thread():
    with threads.limit(1):
        yield


@pytest.fixture
def karate():
    return Graph.from_pairs(nx.karate_club_graph().edges)


def forward(arrays, a, activation):
    act = getattr(torch, activation)
    first = act(a @ arrays["input_weights"] + arrays["input_biases"])
    codes = act(first @ arrays["code_weights"].T + arrays["code_biases"])
    hidden = act(codes @ arrays["hidden_weights"].T + arrays["hidden_biases"])
    return codes, act(hidden @ arrays["output_weights"].T + arrays["output_biases"])


def plain_terms(method, graph, arrays):
    """The loss as written, on dense matrices in double precision."""
    n, a = graph.node_count, torch.tensor(graph.simple.toarray()).double()
    m = torch.tensor(dense(registry.create(method.similarity).fit(graph, 0).rows(np.arange(n)))).double()
    m = m.fill_diagonal_(0).clamp(min=0)
    m *= a.norm() / m.norm()
    codes, output = forward(arrays, a, method.activation)
    penalised = [arrays[f"{layer}_weights"] for layer in ("input", "code", "hidden")]
    return {
        "first_order": method.alpha * (a * (codes[:, None] - codes).square().sum(-1)).sum() / n,
        "second_order": ((output - a) * (1 + (method.beta - 1) * a)).square().sum() / n,
        "similarity": ((output - a) * method.gamma * m).square().sum() / n,
        "weight_decay": method.decay * sum(weights.square().sum() for weights in penalised),
    }


def network_of(method, graph, seed=0):
    return _training.Network(method, graph, 0, method.output_loss(graph, seed))


def parameters(network):
    return {
        f"{layer}_{kind}": tensor
        for kind in ("weights", "biases")
        for layer, tensor in getattr(network, kind).items()
    }


def by_autograd(method, graph, network):
    """The dense formula's terms and gradients at the network's weights."""
    copies = {name: tensor.double().requires_grad_() for name, tensor in parameters(network).items()}
    terms = plain_terms(method, graph, copies)
    terms["loss"] = sum(terms.values())
    terms["loss"].backward()
    return {name: term.item() for name, term in terms.items()}, {
        name: copy.grad for name, copy in copies.items()
    }


@pytest.fixture
def small_world():
    return Graph.from_pairs([*nx.watts_strogatz_graph(60, 4, 0.1, seed=0).edges, (3, 3)], nodes=["alone"])


@pytest.mark.parametrize("activation", ["relu", "sigmoid"])
@pytest.mark.parametrize("similarity", ["mlnp", "cn", "katz", "netmf"])
def test_loss_and_gradients_match_the_dense_formula(small_world, activation, similarity, monkeypatch):
    for module in (_output, _emphasis):
        monkeypatch.setattr(module, "row_blocks", lambda n: [slice(0, 25), slice(25, 50), slice(50, n)])
    monkeypatch.setattr(_training, "BLOCK_ROWS", 20)
    method = registry.create(
        "mtgae", **SMALL, activation=activation, similarity=similarity, alpha=0.3, decay=0.01
    )
    network = network_of(method, small_world)
    for _ in range(3):
        network.differentiate()
        network.optimizer.step()
    terms = network.differentiate()

    expected, gradients = by_autograd(method, small_world, network)
    assert terms == pytest.approx(expected, rel=1e-3)
    for name, tensor in parameters(network).items():
        np.testing.assert_allclose(tensor.grad, gradients[name], rtol=1e-3, atol=1e-4, err_msg=name)


@pytest.mark.parametrize("activation", ["relu", "sigmoid"])
def test_the_sampled_loss_and_gradients_average_to_the_dense_formula(small_world, activation):
    method = registry.create("mtgae", **SMALL, activation=activation, gamma=5, form="sampled", zeros=16)
    terms, gradients = [], []
    for seed in range(150):
        network = network_of(method, small_world, seed)
        terms.append(network.differentiate())
        gradients.append({name: tensor.grad for name, tensor in parameters(network).items()})

    expected, expected_gradients = by_autograd(method, small_world, network)
    assert len({each["loss"] for each in terms}) > 100
    assert {name: np.mean([each[name] for each in terms]) for name in expected} == pytest.approx(
        expected, rel=0.02
    )
    for name, exact in expected_gradients.items():
        mean = torch.stack([each[name] for each in gradients]).mean(dim=0)
        assert (mean - exact).norm() < 0.05 * exact.norm(), name


def test_a_pair_is_sampled_as_often_as_its_stated_chance(karate):
    counts, stated = np.zeros((2, 34, 34))
    for seed in range(400):
        rows, columns, chances = _emphasis._likely_pairs(karate, np.random.default_rng(seed))
        counts[rows, columns] += 1
        stated[rows, columns] = chances
    assert ((counts > 0) == (karate.simple.toarray() + np.eye(34) == 0)).all()
    assert (abs(counts - 400 * stated) <= 4.5 * np.sqrt(400 * stated * (1 - stated))).all()


@pytest.mark.parametrize("graph_name", checks.AWKWARD_GRAPHS)
def test_the_sampled_form_keeps_the_contract(graph_name):
    method = registry.create("mtgae", **SMALL, epochs=3, form="sampled", zeros=2)
    checks.check(method, checks.AWKWARD_GRAPHS[graph_name]())


def test_a_lone_missed_edge_costs_beta_squared():
    network = network_of(registry.create("sdne", **SMALL, beta=7, init="glorot"), Graph.from_pairs([(0, 1)]))
    network.weights["output"].zero_()
    assert network.differentiate()["second_order"] == pytest.approx(49)


@pytest.mark.parametrize("form", ["exact", "sampled"])
def test_the_ablation_of_mtgae_is_sdne_and_its_own_term_matters(form):
    graph, settings = (
        Graph.from_pairs(nx.powerlaw_cluster_graph(120, 5, 0.5, seed=0).edges),
        {"form": form, "zeros": 32},
    )
    full = registry.create("mtgae", **settings).fit(graph, 1)
    without = registry.create("mtgae", **settings, **registry.find("mtgae").ablation).fit(graph, 1)
    np.testing.assert_array_equal(without.vectors, registry.create("sdne", **settings).fit(graph, 1).vectors)
    assert full.curves["similarity"][0] > 0.05 * full.curves["loss"][0]
    assert np.vecdot(full.unit, without.unit).mean() < 0.97


def test_cuda_is_used_only_when_asked_for(karate, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(NodebenchError, match="no CUDA device"):
        registry.create("sdne", device="cuda").fit(karate, 0)
    assert registry.create("sdne").device == "cpu"


@pytest.mark.parametrize(("optimizer", "rate"), [("adam", 0.001), ("sgd", 0.003)])
def test_training_lowers_the_loss_and_records_every_term(karate, optimizer, rate):
    curves = dict(registry.create("mtgae", optimizer=optimizer, rate=rate, epochs=40).fit(karate, 0).curves)
    loss = curves.pop("loss")
    assert set(curves) == {"first_order", "second_order", "similarity", "weight_decay"}
    assert len(loss) == 40
    np.testing.assert_allclose(np.sum(list(curves.values()), axis=0), loss)
    assert loss[-1] < 0.7 * loss[0]


@pytest.mark.parametrize("epochs", [1, 50])
def test_a_blown_up_run_raises_with_its_curves(karate, epochs):
    with pytest.raises(Diverged, match="Try a rate below 100") as caught:
        registry.create("sdne", optimizer="sgd", rate=100, epochs=epochs).fit(karate, 0)
    first, last = caught.value.curves["loss"]
    assert not last < 100 * first


@pytest.mark.parametrize("activation", ["relu", "sigmoid"])
def test_the_arrays_are_the_whole_network(karate, activation):
    fitted = registry.create("sdne", epochs=5, activation=activation).fit(karate, 0)
    arrays = {name: torch.tensor(array) for name, array in fitted.arrays().items()}
    codes, output = forward(arrays, torch.tensor(karate.simple.toarray()), activation)
    np.testing.assert_allclose(fitted.vectors, codes, atol=1e-5)
    np.testing.assert_allclose(fitted.link_rows(np.arange(34)), (output + output.T) / 2, atol=1e-5)


def test_a_restored_model_scores_without_torch(karate, tmp_path):
    fitted = registry.create("mtgae", **SMALL, epochs=2, activation="sigmoid").fit(karate, 0)
    np.savez(tmp_path / "fit.npz", **fitted.arrays())
    script = """
import sys, numpy as np
from nodebench.methods import registry
fitted = registry.create("mtgae", activation="sigmoid").restore(None, np.load(sys.argv[1]))
print(fitted.pairs(np.array([0]), np.array([1]))[0], "torch" in sys.modules)
"""
    score, imported = subprocess.check_output([sys.executable, "-c", script, tmp_path / "fit.npz"]).split()
    assert float(score) == pytest.approx(fitted.pairs(np.array([0]), np.array([1]))[0])
    assert imported == b"False"


def test_an_unknown_similarity_is_refused():
    with pytest.raises(NodebenchError, match="similarity=nope: it must name a method"):
        registry.create("mtgae", similarity="nope")


@pytest.mark.parametrize(
    ("init", "weight", "bias"), [("fan-in", 34**-0.5, 34**-0.5), ("glorot", (6 / (34 + 256)) ** 0.5, 0)]
)
def test_the_first_weights_fill_their_range(karate, init, weight, bias):
    arrays = registry.create("sdne", init=init, epochs=1, rate=1e-12).fit(karate, 0).arrays()
    found = [np.abs(arrays[name]).max() for name in ("input_weights", "input_biases")]
    np.testing.assert_allclose(found, [weight, bias], rtol=0.03, atol=1e-9)


def test_sdne_matches_an_independent_implementation_on_europe(mirror):
    dataset, protocol = datasets.load("europe").dataset, Classify(paper=True)
    fits = (registry.create("sdne").fit(dataset.graph, seed) for seed in range(5))
    scores = [protocol.summarise(protocol.evaluate(dataset, fit))["test"]["micro_f1"] for fit in fits]
    assert np.mean(scores) == pytest.approx(0.616, abs=0.025)
