# Every registered method over its own grid, and over every direction on a directed graph.
seeds: 3
extend_dim: true
methods:
  - "*"
  - {method: mtgae, label: mtgae (sgd), params: {optimizer: sgd}, grid: {rate: [1.0e-3, 3.0e-3, 1.0e-2]}}
tasks:
  similarity: {sample: 50000}
  links: {splits: 5, sample: 50000}
  classify: {splits: 20, sample: 50000}
