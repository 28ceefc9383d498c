# Each paper's own methods and protocol. Settings are selected on the reported data, as the papers do.
paper: true
extend_dim: true
tasks:
  # Hamedani and Kim 2021. `direction` matters on directed graphs only.
  similarity:
    datasets: [wikipedia, blogcatalog, cora, dblp]
    metric: f_score
    seeds: 5
    methods:
      - random
      - {method: simrank, params: {direction: in}, grid: {}}
      - {method: simrank-star, params: {direction: in}, grid: {}}
      - {method: jacsim, params: {direction: in}, grid: {}}
      - method: jprank
        only: directed
        params: {direction: in}
        grid: {beta: [0.9, 0.1]}
        params_on: {dblp: {beta: 0.9}, cora: {beta: 0.1}}  # the paper's values
      - {method: atp, params: {direction: in}, grid: &dims {dim: [64, 128, 256, 512]}}
      - {method: boostne, params: {direction: both}, grid: *dims}
      - {method: deepwalk, params: {direction: in}, grid: *dims}
      - {method: dwns, params: {direction: both}, grid: *dims}
      - {method: graphgan, params: {direction: both}, grid: *dims}
      - {method: line, params: {direction: in}, grid: *dims}
      - {method: nerd, params: {direction: in}, grid: *dims}
      - {method: netmf, params: {direction: both}, grid: *dims}
      - {method: node2vec, params: {direction: in}, grid: *dims}

  # Chen, Yuan, Huang and Chen 2021.
  links:
    datasets: [usair, ns, pb, yeast, router]
    kinds: [connected]
    metric: auc
    splits: 10
    methods:
      - {method: cn, grid: {}}
      - {method: jaccard, grid: {}}
      - {method: aa, grid: {}}
      - {method: ra, grid: {}}
      - {method: pa, grid: {}}
      - {method: lp, grid: {}}
      - {method: katz, grid: {}}
      - {method: mlnp, grid: {}}
  classify:
    datasets: [brazil, europe, usa]
    train_shares: [0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9]
    splits: 10
    seeds: 5
    methods:
      - degree
      - {method: line, params: {direction: both}, grid: {}}
      - {method: node2vec, params: {direction: both}, grid: {}}
      - {method: sdne, grid: {}}
      - {method: mtgae, grid: {}}
      - {method: mtgae, label: mtgae (cn), params: {similarity: cn}, grid: {}}
      - {method: mtgae, label: mtgae (ra), params: {similarity: ra}, grid: {}}
      - {method: mtgae, label: mtgae (katz), params: {similarity: katz}, grid: {}}
      - {method: mtgae, label: mtgae (sgd), params: {optimizer: sgd}, grid: {}}
      - {method: mtgae, label: "mtgae (sgd, tuned)", params: {optimizer: sgd}, grid: {rate: [1.0e-3, 3.0e-3, 1.0e-2, 3.0e-2]}}
