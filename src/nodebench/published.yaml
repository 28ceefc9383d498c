# Figures as their papers print them, by catalogue dataset and method.

similarity:
  metric: precision
  protocols: [paper]
  difference: >-
    the paper chose settings, and the best of five seeds, on the queries that it reports, and fixed each method's
    direction. The paper suite copies that.
  source: >-
    Hamedani and Kim, "On Investigating Both Effectiveness and Efficiency of Embedding Methods in Task of
    Similarity Computation of Nodes in Graphs", Applied Sciences 11(1), 162, 2021
  # At the best iteration or d. GraphGAN ran out of memory on cora.
  precision:
    blogcatalog: {simrank: 0.069, simrank-star: 0.125, jacsim: 0.090,
                  atp: 0.085, boostne: 0.045, deepwalk: 0.161, dwns: 0.101, graphgan: 0.047, line: 0.100,
                  nerd: 0.049, netmf: 0.170, node2vec: 0.116}
    cora:        {simrank: 0.191, simrank-star: 0.360, jacsim: 0.198, jprank: 0.414,
                  atp: 0.325, boostne: 0.129, deepwalk: 0.398, dwns: 0.376, line: 0.391,
                  nerd: 0.283, netmf: 0.075, node2vec: 0.231}
    dblp:        {simrank: 0.094, simrank-star: 0.094, jacsim: 0.168, jprank: 0.172,
                  atp: 0.058, boostne: 0.041, deepwalk: 0.114, dwns: 0.081, graphgan: 0.036, line: 0.053,
                  nerd: 0.078, netmf: 0.022, node2vec: 0.040}
    wikipedia:   {simrank: 0.040, simrank-star: 0.039, jacsim: 0.075,
                  atp: 0.041, boostne: 0.043, deepwalk: 0.056, dwns: 0.046, graphgan: 0.035, line: 0.060,
                  nerd: 0.049, netmf: 0.056, node2vec: 0.052}
  iterations:
    blogcatalog: {simrank: 2, simrank-star: 2, jacsim: 1}
    cora:        {simrank: 5, simrank-star: 5, jacsim: 5, jprank: 4}
    dblp:        {simrank: 3, simrank-star: 6, jacsim: 3, jprank: 3}
    wikipedia:   {simrank: 2, simrank-star: 2, jacsim: 5}
  dim:
    blogcatalog: {atp: 512, boostne: 256, deepwalk: 128, dwns: 512, graphgan: 64, line: 512, nerd: 128,
                  netmf: 256, node2vec: 128}
    cora:        {atp: 512, boostne: 512, deepwalk: 512, dwns: 512, line: 512, nerd: 128,
                  netmf: 128, node2vec: 64}
    dblp:        {atp: 512, boostne: 512, deepwalk: 128, dwns: 256, graphgan: 64, line: 128, nerd: 128,
                  netmf: 512, node2vec: 128}
    wikipedia:   {atp: 512, boostne: 128, deepwalk: 64, dwns: 256, graphgan: 64, line: 64, nerd: 512,
                  netmf: 64, node2vec: 64}
  # To learn at d = 128, on the authors' six-core machine.
  minutes:
    blogcatalog: {atp: 4.21, boostne: 3.73, deepwalk: 53.16, dwns: 52.86, graphgan: 308.36, line: 10.49,
                  nerd: 11.12, netmf: 1.12, node2vec: 24.16}

links:
  metric: auc
  protocols: [random, given]
  difference: figures from different kinds of split do not compare.
  source: >-
    Zhang and Chen, "Link Prediction Based on Graph Neural Networks", NeurIPS 2018, from a second-hand copy of
    its table; random 90/10 splits
  auc:
    usair: {seal: 0.9662}
    ns: {seal: 0.9885}
    pb: {seal: 0.9472}
    yeast: {seal: 0.9791}
    router: {seal: 0.9638}
