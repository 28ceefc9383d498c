# A file is named PREFIX/PATH. Its address is the mirror, then the pinned prefix, then PATH.
# `graph` and `labels` may go on inside a zip; a `labels` that ends in / has one file per label.
prefixes:
  emb-vs-lb: mrhhyu/EMB_vs_LB/7e80eb33c14afc2cd1f0705124211b7b24fca5a6/datasets
  geltor: mrhhyu/GELTOR/3c4097b2d7ee23c035499dc43d776a946cd48836/data/DBLP
  struc2vec: leoribeiro/struc2vec/77b4cc63e79a37b1496f340c7772d932038417ec/graph
  seal: muhanzhang/SEAL/ca1f019a15fb0c21796042165b4e6bee73981dd3/MATLAB/data
  walkpooling: DaDaCheng/WalkPooling/df01cfc293e429d09ad51f83bc831f3ca9ff098c/data/splitted
  turbo-cf: jindeok/Turbo-CF/233f7f4d62c31f16879d5ef74e41edbc2f736503/dataset
  lightgcn: gusye1234/LightGCN-PyTorch/947ca2b3b1d2d3545b114145710cb06c4e57b3d2/data/lastfm
  gnn-benchmark: shchur/gnn-benchmark/1e72912a0810cdf27ae54fd589a3b43358a2b161/data/npz
  heterophilous: yandex-research/heterophilous-graphs/a431395582e929d88271309716bea4fe24ce6318/data

datasets:
  blogcatalog:
    credit: Tang and Liu (2009), as published by Reyhani Hamedani and Kim (2021)
    directed: false
    graph: emb-vs-lb/datasets.zip/datasets/BlogCatalog/BlogCatalog_undirected_graph.txt
    labels: emb-vs-lb/datasets.zip/datasets/BlogCatalog/ground_truth/
  wikipedia:
    credit: Grover and Leskovec (2016) from Mahoney's corpus, as published by Reyhani Hamedani and Kim (2021)
    directed: false
    graph: emb-vs-lb/datasets.zip/datasets/Wikipedia/wikipedia_undirected_graph.txt
    labels: emb-vs-lb/datasets.zip/datasets/Wikipedia/ground_truth/
  cora:
    credit: McCallum et al. (2000), Šubelj and Bajec (2013), as published by Reyhani Hamedani and Kim (2021)
    directed: true
    graph: emb-vs-lb/datasets.zip/datasets/Cora/Cora.txt
    labels: emb-vs-lb/datasets.zip/datasets/Cora/ground_truth/
  dblp:
    credit: DBLP, as published by Reyhani Hamedani, Ryu and Kim (2023)
    directed: true
    graph: geltor/DBLP_directed_graph.txt
    labels: geltor/ground_truth/
  brazil:
    credit: Ribeiro, Saverese and Figueiredo (2017)
    directed: false
    graph: struc2vec/brazil-airports.edgelist
    labels: struc2vec/labels-brazil-airports.txt
  europe:
    credit: Ribeiro, Saverese and Figueiredo (2017)
    directed: false
    graph: struc2vec/europe-airports.edgelist
    labels: struc2vec/labels-europe-airports.txt
  usa:
    credit: Ribeiro, Saverese and Figueiredo (2017)
    directed: false
    graph: struc2vec/usa-airports.edgelist
    labels: struc2vec/labels-usa-airports.txt
  usair:
    credit: Batagelj and Mrvar (2006), as published by Zhang and Chen (2018); splits by Pan, Shi and Dokmanić (2022)
    directed: false
    graph: seal/USAir.mat
    splits: walkpooling/USAir_split_
  ns:
    credit: Newman (2006), as published by Zhang and Chen (2018); splits by Pan, Shi and Dokmanić (2022)
    directed: false
    graph: seal/NS.mat
    splits: walkpooling/NS_split_
  pb:
    credit: Adamic and Glance (2005), as published by Zhang and Chen (2018); splits by Pan, Shi and Dokmanić (2022)
    directed: false
    graph: seal/PB.mat
    splits: walkpooling/PB_split_
  yeast:
    credit: von Mering et al. (2002), as published by Zhang and Chen (2018); splits by Pan, Shi and Dokmanić (2022)
    directed: false
    graph: seal/Yeast.mat
    splits: walkpooling/Yeast_split_
  router:
    credit: Spring et al. (2004), as published by Zhang and Chen (2018); splits by Pan, Shi and Dokmanić (2022)
    directed: false
    graph: seal/Router.mat
    splits: walkpooling/Router_split_
  gowalla:
    credit: Cho, Myers and Leskovec (2011); the split of He et al. (2020), as published by Park, Shin and Shin (2024)
    directed: false
    bipartite: true
    graph: turbo-cf/gowalla_train.npz
    test_edges: turbo-cf/gowalla_test.npz
  lastfm:
    credit: Cantador, Brusilovsky and Kuflik (2011); the split of He et al. (2020)
    directed: false
    bipartite: true
    graph: lightgcn/data1.txt
    test_edges: lightgcn/test1.txt
  cora-2708:
    credit: Sen et al. (2008), as published by Shchur et al. (2018)
    directed: false
    graph: gnn-benchmark/cora.npz
    features: gnn-benchmark/cora.npz
  citeseer:
    credit: Sen et al. (2008), as published by Shchur et al. (2018)
    directed: false
    graph: gnn-benchmark/citeseer.npz
    features: gnn-benchmark/citeseer.npz
  chameleon:
    credit: Rozemberczki, Allen and Sarkar (2021), as filtered by Platonov et al. (2023)
    directed: false
    graph: heterophilous/chameleon_filtered.npz
    features: heterophilous/chameleon_filtered.npz
    node_split: heterophilous/chameleon_filtered.npz
  minesweeper:
    credit: Platonov et al. (2023)
    directed: false
    graph: heterophilous/minesweeper.npz
    features: heterophilous/minesweeper.npz
    node_split: heterophilous/minesweeper.npz
  tolokers:
    credit: Likhobaba, Pavlichenko and Ustalov (2023), as published by Platonov et al. (2023)
    directed: false
    graph: heterophilous/tolokers.npz
    features: heterophilous/tolokers.npz
    node_split: heterophilous/tolokers.npz

sha256:
  turbo-cf/gowalla_test.npz: dc80ad6472f698392a188b6296ad6165b589a8aeb67c2d8d40bb34ad681546df
  turbo-cf/gowalla_train.npz: dc494c4f04608a0894d13e5e12201db6522f26098b09ab1994738ff9cd8b2abb
  lightgcn/data1.txt: c82af3228cbbda2f55a39244de09ed93292894f1d0d9f1908ebb57e27598fded
  lightgcn/test1.txt: de4417c0e6123284ce59a0934bcf5288ec1ec8774a18a1eef453c9952dfa48f9
  gnn-benchmark/citeseer.npz: 280278b21b434c047922e8389518861416fb3ad39389c27865ff0e6bbb0aaab7
  gnn-benchmark/cora.npz: 068e22d90c3849b4057dfb05851741428992af058efcd4e7ebb4186f3d581de2
  heterophilous/chameleon_filtered.npz: bf46f07e1fb5249280447e5fe3100f3e82fc4b93ad1e13ffcfdec924b6ac0bb5
  heterophilous/minesweeper.npz: e664c8dacf1e8ac466c2c09ed4b237bd2c5541f47a6eae9c6092cb87f16412b3
  heterophilous/tolokers.npz: dacf3ac94cec53d03cd2adb5255c08b33dee1656c33ca8164a464bd9450a1667
  emb-vs-lb/datasets.zip: b9a3a5f44f842226f29f9d7091863155ed630e94d7e08c12d110ce63705e4685
  geltor/ground_truth/01.txt: 8995b692d13c206f27b7308d5501b3872e971a46d188c721049edfa18f62ecf7
  geltor/ground_truth/02.txt: fa4876db73d065371b8769aa3033973272522502d0c4f52a59001a94d1e85b8b
  geltor/ground_truth/03.txt: 60c434c5c71159f782b9790ffdb2600d6841475cace328a869268ebf644b8793
  geltor/ground_truth/04.txt: 5f91e15933403ff21539dae6265e6f00f04ec47530622f0cc02b9dd33891a519
  geltor/ground_truth/05.txt: f1dad508189fb7b3429fa9e5fc7f61d2f934716ab1b5368c29a1607a3ecb94c2
  geltor/ground_truth/06.txt: fa95f5be1b612040aa3bb460b0bfa3eb85ebcc554812368e360f96e21c1b2347
  geltor/ground_truth/07.txt: 1bd006ec44140db95855e6bf6db47ad2d68d982d783749f8ae81bedda78c84de
  geltor/ground_truth/08.txt: fb67d657007965e91634fbae80c5f1dccc37781108278d7a4a3357b7dd8a7d40
  geltor/ground_truth/09.txt: 18dcb02bd36d4985fd9ce7c1f3f5b59b2718678a721857769a44007232eec471
  geltor/ground_truth/10.txt: 3ab70786e921803ff85763fd5ca8ab81a6746021958b422f1bf0b463fe08149a
  geltor/ground_truth/11.txt: 10d1c5ed00fabf5d820ba0eaa73a4a2372f0f64f38210cf3a2cfb267ba04ff59
  geltor/DBLP_directed_graph.txt: f7f5da5c9d47f4323482fe0405cc4a988582864668488fedbf1c122325fd9202
  struc2vec/brazil-airports.edgelist: 896b7bd460ad2da9160888d99bc9099ffe8ed7de3e410833889ea393831bcaa7
  struc2vec/europe-airports.edgelist: bd202178d0d1253c15bd3c9a22cc2a25f630244bbef9060bc30adbf0a5e130f6
  struc2vec/labels-brazil-airports.txt: 8f9d19f10192fbaeb91dfb46dd7eae0fef28bfe1272d41ab96a4494a0d06785f
  struc2vec/labels-europe-airports.txt: 92bace031cc02937ac9629d6c69387458e5d5016a7dab98490fbf33e392cec4e
  struc2vec/labels-usa-airports.txt: d4062ff3b3a67c3ae72b581bb68228433223e35d6f0b2d41844d197ad3772195
  struc2vec/usa-airports.edgelist: c73fec3eef27ed6d6ef4d8dfa7fd1604b959601a38d399eeaa1f87e8d8d58fc0
  seal/NS.mat: c69258a674e13115e34ec11343c92f352bcec635baf3fe40f0adf6e8a5037019
  seal/PB.mat: c0eca0a3b5bac0ecd46491c2a1e080ec22e445d28f9975bc776dc07b3d672d88
  seal/Router.mat: bae603199c2ddb0f8776acb1962c9c6ed89773da9d41377d6a7f8cc2b1e3a1c1
  seal/USAir.mat: 6b48a37e2bb398234e5383787c30dca087de704366a2b7b05d64cc2f53210e0b
  seal/Yeast.mat: 2d199acffa6cecd9dfd0d13f0c4eaecd34158e83f1a717e5da7e38089692e112
  walkpooling/NS_split_1.mat: 44a1e5b627a39202b1610470b014a84e160e0578bdc26af9fed73adb57680b63
  walkpooling/NS_split_2.mat: 434d4aa839bd7ba6bfd5c458670b8cf30fe6f2c11145ac2a3f4a0873c92d0f02
  walkpooling/NS_split_3.mat: c0139dbb36f7c9b4d3957c08946cb3308fb9d8cce9d92539f13c67cbaafad340
  walkpooling/NS_split_4.mat: 1a820b2bca30df38508e346300cf5b7a233f993c9632ca66b4408d3bf1bd81cd
  walkpooling/NS_split_5.mat: ae58e9ca0677edec4b62cca0b19ac9a02cf2bc7a2e78e3892196f2f47dba67f9
  walkpooling/NS_split_6.mat: 62d2b16b8e1c0e20d85219638367b6bfa6a9754f8dc91557a67d177ac2e316d5
  walkpooling/NS_split_7.mat: dc0f0f99cecbd35a623438d3ad1450db89079adac0c93c3f8689f10256041f00
  walkpooling/NS_split_8.mat: 09bdb50ed84fd13b9d7214b207945f31fe1fa99913ae62391ac0d775b77927f7
  walkpooling/NS_split_9.mat: 5c84a4db4b3f57249f3d60cd17d24671ce90ff8fd93ebd6fd030c29eb35cf6ff
  walkpooling/NS_split_10.mat: 90f0198f9db6f49a43f5e5caf9ffee38b1443d8db6ecd078dec49c4fa9759e73
  walkpooling/PB_split_1.mat: a15e96c2b1c2d54a00776979b10516773743c33902eaf682358d08ece79dbb60
  walkpooling/PB_split_2.mat: b7e4dd70456dfeec41e39b055f7eab29fc7e5f843fc256d1e08d10a9d533d030
  walkpooling/PB_split_3.mat: 8f0054f454a7422d90fe93e7c955a78dbb6dcb1debcd0ce0ae2bf85cbf5dd43c
  walkpooling/PB_split_4.mat: f5f5bd69b9cebaad70f6779811c0be7addd86bafaa51a444f803d054f367874d
  walkpooling/PB_split_5.mat: da8c98d8b1a4c9197263c6fdafc776bf6ec496f9a728f2a38db0bca92641a7d0
  walkpooling/PB_split_6.mat: 465fdb184c26d6f52c26fa8ee38ab5116c77e358a4776806408cbbe9996f3e40
  walkpooling/PB_split_7.mat: 38504a370879fb177b4722aee1dff378dd9f4c863d7917c153399c2b8967317c
  walkpooling/PB_split_8.mat: b0ee43208924c111a09d9d82a36680cb9c477f908cc98c09b90da314e5c027ff
  walkpooling/PB_split_9.mat: 6675eea20d441d0c966231de97544b61bf3d0cdd82eea7d34340b91b2d88d80a
  walkpooling/PB_split_10.mat: e893c65cd66811f624abffcae983858e58205a9824629d98c577e48a15c3770f
  walkpooling/Router_split_1.mat: 10e5a4f8036a6a1abdf2799063ec7a0ea692abcf867f3c0ce6e5c6afdcacf195
  walkpooling/Router_split_2.mat: a4c8c34547a0bd4280dcc8646a0dc595fd40714ca5d0a231e5978c6b45ce61cb
  walkpooling/Router_split_3.mat: be56288af98e8cb0702eecbac503820b8ebfe5f87e62ef308517e20786330af2
  walkpooling/Router_split_4.mat: 05596c89205f175a1593f747411a96dff57b98ce797e65473c486cbd4ad396eb
  walkpooling/Router_split_5.mat: 82565a9211bc6d8b054c13e870ea76dbff1a5b8e5f5b4bd86820d7d0eebbab59
  walkpooling/Router_split_6.mat: fe4f0c2df640d9a6ebd34d275dd97bfd730fc4ba268a08a5f3c7ebd7964f2948
  walkpooling/Router_split_7.mat: bdf3ea0054a87cf1ed11bf7344900cd4c412a387ac5356eaab5af84de0f52b28
  walkpooling/Router_split_8.mat: 2d9fa46d492f478d584ff8cdca6932830bebf25dfc85272762df9a118106e1f5
  walkpooling/Router_split_9.mat: 8e4a216dad38d46e6d6e229203cea64575e781b2b24bf3ee6f786e327ee54109
  walkpooling/Router_split_10.mat: 265039be3bc402af7a25ea4f800b2d18f6dea4af2c7e66fa7eaa929fae6ee788
  walkpooling/USAir_split_1.mat: 6642d77bbea3a5df4313d1d67a5a016adc065c06565a9ae27a052c3e91a026ef
  walkpooling/USAir_split_2.mat: 4d4d57aacf316378ef1c549e55e9af83839db93c3d2653ef8d6e1dae9670ff1e
  walkpooling/USAir_split_3.mat: 2e83977506eb3e82f26c31869455f262388fcbc8f15ddfe2fc8c3b8d9f4d9d9a
  walkpooling/USAir_split_4.mat: ea6845a873836fb621581bf392d793fa1906b82ac1d578567f2171cab78451f3
  walkpooling/USAir_split_5.mat: dc2ecf6969c1a73ea70280d19a835b9f2e46fb576b7f3c0efd7958ece3a916eb
  walkpooling/USAir_split_6.mat: 6c2b01580478bcca49534da510074693905179910b9367bf40b7744eb91fa256
  walkpooling/USAir_split_7.mat: 8545685e6719efee19e96958e126e30fe94a0e5aa4f423a0ecc4d0d545c2ad0f
  walkpooling/USAir_split_8.mat: d22ca6f3789e4658e3be605c050bd45a2100644f06735d743420764ca0dafb69
  walkpooling/USAir_split_9.mat: 17d0bd66a0dd130e99c5889aca6726086341d4dea835dc2ff6a812160f0e339c
  walkpooling/USAir_split_10.mat: f8ffaec612e25157e89006c6635b5dd8934d62c0930e8ecfd3054b039da2a528
  walkpooling/Yeast_split_1.mat: 35499dc751503b9c837da9c744e426190ced655687c02cb6d1b64a4d11ae3568
  walkpooling/Yeast_split_2.mat: ab4cc18cc2d8129c1f944baa2299c98d264f64136972ec2cf15cfe380b1cbdc5
  walkpooling/Yeast_split_3.mat: a2070f1f3c431c1577b5e2fd8bcfd5f24b4682a56ae01c967fcdd0c243fb7e6e
  walkpooling/Yeast_split_4.mat: 69694c2d21aa22b9c15f875060d7be0d4993ffa74ca67d04e9bc273fcffb910f
  walkpooling/Yeast_split_5.mat: 301c3b3dc4f75d3d6fc7aed461912167c6dcf4d1288f9a8743b20080ad56288d
  walkpooling/Yeast_split_6.mat: 9ec62397630f437e0dd82c337b063dc7ec2fc658c787fbaf9ddd0e26e7caad1b
  walkpooling/Yeast_split_7.mat: 23a7b65830b50dd879de3eda17e9816af1769adfbd3cc8fb4201d61e20685b70
  walkpooling/Yeast_split_8.mat: 307887550ecd2a92e0fd6b28be2a3811fe588abd7c9934e226ac0a2fc1f47ab2
  walkpooling/Yeast_split_9.mat: d103633ed8064ca4660fdf0c539f25baca5d809af2311707a6a7516aa1516fb7
  walkpooling/Yeast_split_10.mat: 6b58d003d02aec0d8241493f4fef94d24cad0d67bbde4937885976be65b19553
