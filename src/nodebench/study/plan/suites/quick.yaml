# A near-best method in minutes, on any graph. An entry with a `worth` runs as many settings as are estimated to fit in
# that many seconds (`any`: at least one). The cheapest of all other settings follow, until the allowance is spent.
seeds: 2
allowance: 45
methods:
  - {method: random, worth: any}
  - {method: majority, worth: any}
  - {method: degree, worth: any}
  - {method: recent, worth: any}
  - cn
  - jaccard
  - aa
  - {method: ra, worth: 15}
  - {method: pa, tasks: [links]}
  - {method: lp, tasks: [links], grid: {}}
  - {method: simrank-star, tasks: [similarity]}
  - {method: jacsim, tasks: [similarity], only: undirected, grid: {iterations: [1, 2, 3, 4, 5]}}
  - method: jprank
    tasks: [similarity]
    only: directed
    params: {direction: in}
    grid: {beta: [0.9, 0.1], iterations: [1, 2, 3, 4, 5]}
  - {method: netmf, worth: 30, grid: {dim: [64, 128]}}
  - {method: netmf, label: netmf (window 1), tasks: [similarity, classify], worth: 60, params: {window: 1}, grid: {dim: [64]}}
  - {method: node2vec, params: {direction: both}, grid: {dim: [64]}}
  - {method: mtgae, tasks: [similarity, links], grid: {}}
  - {method: mtgae, tasks: [classify], worth: 300, grid: {}}
  - {method: mtgae, label: mtgae (sgd), tasks: [classify], worth: 300, params: {optimizer: sgd}, grid: {}}
  - {method: blend, only: one-kind, worth: 200, params: {direction: in}}
  - {method: blend, only: user-item, worth: 60, params: {direction: in}}
  - {method: itemknn, tasks: [links], worth: any}
  - {method: rp3beta, tasks: [links], worth: 30}
  - {method: gfcf, tasks: [links], worth: 30}
  - {method: itemknn, tasks: [similarity], only: user-item, worth: any}
  - {method: rp3beta, tasks: [similarity], only: user-item, worth: 30}
  - {method: gfcf, tasks: [similarity], only: user-item}
  - {method: ease, only: user-item}
  - {method: als, only: user-item}
  - {method: labelprop, worth: any, grid: {}}
  - {method: linear, worth: any, grid: {}}
  - {method: stack, tasks: [links], worth: any}
  - {method: stack, tasks: [classify], worth: 240}
  # These two tell whether the graph helps.
  - {method: stack, label: stack (features alone), tasks: [classify], only: features, worth: 120, params: {edges: false}}
  - {method: stack, label: stack (graph alone), tasks: [classify], only: features, worth: 120, params: {features: false}}
  - method: sage
    label: sage (deep)
    only: features
    worth: 300
    grid: {}
    params: {layers: 10, dim: 32, norm: batch, residual: true, dropout: 0, shown_labels: 0.7, epochs: 300, learning_rate: 0.02, penalty: 0.5}
  - {method: roles, grid: {depth: [2, 0], embedding: [none, netmf]}}
tasks:
  similarity: {sample: 20000}
  links: {splits: 3, sample: 20000}
  classify: {splits: 5, sample: 20000}
