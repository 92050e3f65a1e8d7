# Written by `python -m experiments.accuracy.portfolio`. `needs` lists what a table must be.
orders:
- needs: [small, classes]
  order: [first, random_rich, net, kernel_turned, spline, paired, shallow, extra, deep, kernel, net_wide,
    random_shallow, rooted]
- needs: [small, amounts]
  order: [first, random_rich, net, kernel_turned, spline, paired, shallow, extra, deep, kernel, net_wide,
    random_shallow, rooted]
- needs: [large, classes]
  order: [first, random_rich, net, kernel_turned, spline, paired, shallow, extra, deep, kernel, net_wide,
    random_shallow, rooted]
- needs: [large, amounts]
  order: [first, random_rich, net, kernel_turned, spline, paired, shallow, extra, deep, kernel, net_wide,
    random_shallow, rooted]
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
    cost: 1.4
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
  spline:
    kind: spline
    features: [dates, words]
    cost: 1.0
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
    cost: 0.89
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
  extra:
    kind: extra_trees
    features: [dates, words, target]
    max_features: 0.6
    min_samples_leaf: 2
    cost: 1.0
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
    cost: 1.36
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
    cost: 1.05
  rooted:
    kind: booster
    learning_rate: 0.03
    num_leaves: 24
    min_child_samples: 10
    reg_lambda: 1.0
    subsample: 0.8
    colsample_bytree: 0.6
    extra_trees: false
    multi_strategy: multi_output_tree
    features: [dates, words, target]
    target: sqrt
    needs: [skewed]
    cost: 1.0
