# Written by `python -m experiments.accuracy.portfolio`. `needs` lists what a table must be.
orders:
- needs: [many classes]
  order: [first, net, kernel_turned, kernel, net_wide, ratios, shallow, spline_rich]
- needs: [small, classes]
  order: [first, random_shallow, net_coded, kernel, spline_rich, net_wide, spline, logged, paired]
- needs: [small, amounts]
  order: [first, random_shallow, net_coded, kernel, net_wide, spline, logged, spline_rich]
- needs: [large, classes]
  order: [first, random_rich, net_coded, deep, near, net, slanted, kernel_turned, crossed, spline, random_deep,
    net_wide_coded, net_wide, ratios]
- needs: [large, amounts]
  order: [first, slanted, random_rich, net_coded, near, deep, kernel_turned, net, net_crossed, dated,
    net_wide, spline, kernel_logged, crossed]
candidates:
  first:
    kind: booster
    learning_rate: 0.25
    num_leaves: 24
    min_child_samples: 10
    reg_lambda: 1.0
    subsample: 0.8
    colsample_bytree: 0.6
    extra_trees: false
    multi_strategy: multi_output_tree
    features: [dates, words, target]
    cost: 1.0
  net:
    kind: mlp
    features: [dates, words]
    layers: [128, 128]
    duration: 1.0
    weight_decay: 0.06
    cost: 1.0
  kernel_turned:
    kind: kernel
    features: [dates, words]
    kernel: laplace
    relevance: 0.6
    mixing: 1.0
    cost: 1.0
  kernel:
    kind: kernel
    features: [dates, words]
    kernel: matern
    relevance: 0.4
    mixing: 0.5
    cost: 1.0
  net_wide:
    kind: mlp
    features: [dates, words]
    layers: [256, 256]
    duration: 2.5
    weight_decay: 0.04
    cost: 1.0
  ratios:
    kind: booster
    learning_rate: 0.03
    num_leaves: 24
    min_child_samples: 10
    reg_lambda: 1.0
    subsample: 0.8
    colsample_bytree: 0.4
    extra_trees: false
    multi_strategy: multi_output_tree
    features: [dates, words, ratios]
    cost: 2.21
  shallow:
    kind: booster
    learning_rate: 0.05
    num_leaves: 5
    min_child_samples: 5
    reg_lambda: 1.0
    subsample: 0.7
    colsample_bytree: 0.3
    extra_trees: false
    multi_strategy: one_output_per_tree
    features: [dates, words, target]
    cost: 0.56
  spline_rich:
    kind: spline
    features: [dates, words, pairs, ratios]
    cost: 1.0
  random_shallow:
    kind: booster
    learning_rate: 0.05
    num_leaves: 8
    min_child_samples: 3
    reg_lambda: 5.0
    subsample: 0.8
    colsample_bytree: 0.6
    extra_trees: true
    multi_strategy: multi_output_tree
    features: [dates, words, target]
    cost: 1.1
  net_coded:
    kind: mlp
    features: [dates, words, pairs]
    layers: [128, 128]
    duration: 1.0
    weight_decay: 0.06
    cost: 1.0
  spline:
    kind: spline
    features: [dates, words]
    cost: 1.0
  logged:
    kind: booster
    learning_rate: 0.03
    num_leaves: 24
    min_child_samples: 10
    reg_lambda: 1.0
    subsample: 0.8
    colsample_bytree: 0.6
    extra_trees: false
    multi_strategy: multi_output_tree
    features: [dates, words]
    target: log
    needs: [skewed]
    cost: 0.5
  paired:
    kind: booster
    learning_rate: 0.03
    num_leaves: 24
    min_child_samples: 10
    reg_lambda: 1.0
    subsample: 0.8
    colsample_bytree: 0.4
    extra_trees: false
    multi_strategy: multi_output_tree
    features: [dates, words, pairs]
    cost: 0.8
  random_rich:
    kind: booster
    learning_rate: 0.03
    num_leaves: 32
    min_child_samples: 5
    reg_lambda: 1.0
    subsample: 0.8
    colsample_bytree: 0.5
    extra_trees: true
    multi_strategy: multi_output_tree
    features: [dates, words, pairs, ratios, linear]
    cost: 1.25
  deep:
    kind: booster
    learning_rate: 0.03
    num_leaves: 128
    min_child_samples: 5
    reg_lambda: 3.0
    subsample: 0.8
    colsample_bytree: 0.5
    extra_trees: false
    multi_strategy: multi_output_tree
    features: [dates, words]
    cost: 0.95
  near:
    kind: knn
    features: [dates, words]
    n_neighbors: 15
    power: 2.0
    max_rows: 12000
    cost: 1.0
  slanted:
    kind: booster
    learning_rate: 0.03
    num_leaves: 24
    min_child_samples: 10
    reg_lambda: 1.0
    subsample: 0.8
    colsample_bytree: 0.6
    extra_trees: false
    multi_strategy: multi_output_tree
    features: [dates, words, linear]
    cost: 0.71
  crossed:
    kind: booster
    learning_rate: 0.03
    num_leaves: 24
    min_child_samples: 10
    reg_lambda: 10.0
    subsample: 0.8
    colsample_bytree: 0.3
    extra_trees: false
    multi_strategy: multi_output_tree
    features: [dates, words, crosses]
    cost: 1.29
  random_deep:
    kind: booster
    learning_rate: 0.03
    num_leaves: 128
    min_child_samples: 3
    reg_lambda: 3.0
    subsample: 0.8
    colsample_bytree: 0.5
    extra_trees: true
    multi_strategy: multi_output_tree
    features: [dates, words, pairs, ratios]
    cost: 2.75
  net_wide_coded:
    kind: mlp
    features: [dates, words, pairs]
    layers: [256, 256]
    duration: 2.5
    weight_decay: 0.04
    cost: 1.0
  net_crossed:
    kind: mlp
    features: [dates, words, crosses]
    layers: [128, 128]
    duration: 1.0
    weight_decay: 0.06
    cost: 1.0
  dated:
    kind: booster
    learning_rate: 0.03
    num_leaves: 24
    min_child_samples: 10
    reg_lambda: 1.0
    subsample: 0.8
    colsample_bytree: 0.6
    extra_trees: false
    multi_strategy: multi_output_tree
    features: [dates, words]
    cost: 0.64
  kernel_logged:
    kind: kernel
    features: [dates, words]
    kernel: matern
    relevance: 0.4
    mixing: 0.5
    target: log
    needs: [skewed]
    cost: 1.0
