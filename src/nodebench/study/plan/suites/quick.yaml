# A near-best method in minutes. On large graphs only the first value of each grid is tried.
seeds: 2
methods:
  - random
  - degree
  - cn
  - jaccard
  - aa
  - ra
  - {method: pa, tasks: [links]}
  - {method: lp, tasks: [links], grid: {}}
  - {method: simrank-star, tasks: [similarity]}
  - {method: jacsim, tasks: [similarity], only: undirected, max_nodes: 25000, grid: {iterations: [1, 2, 3, 4, 5]}}
  - method: jprank
    tasks: [similarity]
    only: directed
    max_nodes: 25000
    params: {direction: in}
    grid: {beta: [0.9, 0.1], iterations: [1, 2, 3, 4, 5]}
  - {method: netmf, max_nodes: 25000, grid: {dim: [64, 128]}}
  - {method: netmf, above_nodes: 25000, params: {window: 1}, grid: {dim: [64]}}
  - {method: node2vec, params: {direction: both}, grid: {dim: [64]}}
  - {method: mtgae, max_nodes: 2000, grid: {}}
  - {method: mtgae, label: mtgae (sgd), tasks: [classify], max_nodes: 2000, params: {optimizer: sgd}, grid: {}}
  - {method: blend, max_nodes: 50000, params: {direction: in}}
  - {method: blend, above_nodes: 50000, max_nodes: 500000, params: {direction: in}, grid: {}}
  - stack
  - {method: roles, max_nodes: 25000, grid: {depth: [2, 0], embedding: [none, netmf]}}
  - {method: roles, above_nodes: 25000, grid: {depth: [2, 0]}}
tasks:
  similarity: {sample: 20000}
  links: {splits: 3, sample: 20000}
  classify: {splits: 10, sample: 20000}
large:
  - {above_edges: 50000, seeds: 2, link_splits: 1, classify_splits: 5, sample: 10000}
  - {above_edges: 500000, seeds: 1, link_splits: 1, classify_splits: 3, sample: 2000, grids: false}
