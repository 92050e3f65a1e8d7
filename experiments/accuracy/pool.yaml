# The candidates that the portfolio is chosen from. `needs` lists traits that a table must have.
plain: &plain
  {kind: booster, n_estimators: 5000, early_stopping_rounds: 50, learning_rate: 0.06, num_leaves: 24,
   min_child_samples: 10, reg_lambda: 1.0, subsample: 0.8, colsample_bytree: 0.6, extra_trees: false,
   multi_strategy: multi_output_tree, features: []}
dated: &dated {<<: *plain, features: [dates, words]}
coded: {<<: *plain, features: [dates, words, target]}
paired: {<<: *plain, features: [dates, words, pairs], colsample_bytree: 0.4}
ratios: {<<: *plain, features: [dates, words, ratios], colsample_bytree: 0.4}
slanted: {<<: *plain, features: [dates, words, linear]}
logged: {<<: *dated, target: log, needs: [skewed]}
rooted: {<<: *plain, features: [dates, words, target], target: sqrt, needs: [skewed]}
shallow: {<<: *plain, features: [dates, words, target], num_leaves: 5, colsample_bytree: 0.3, learning_rate: 0.1,
          min_child_samples: 5, subsample: 0.7, multi_strategy: one_output_per_tree}
deep: {<<: *dated, num_leaves: 128, min_child_samples: 5, colsample_bytree: 0.5, reg_lambda: 3.0}
random: {<<: *dated, extra_trees: true, num_leaves: 48, min_child_samples: 3, colsample_bytree: 0.8, subsample: 1.0}
random_rich: {<<: *plain, features: [dates, words, pairs, ratios, linear], extra_trees: true, num_leaves: 32,
              min_child_samples: 5, colsample_bytree: 0.5}
random_shallow: {<<: *plain, features: [dates, words, target], extra_trees: true, num_leaves: 8, learning_rate: 0.1,
                 min_child_samples: 3, reg_lambda: 5.0}
forest: {kind: forest, features: [dates, words, target], n_estimators: 80, max_features: 0.3, min_samples_leaf: 5}
extra: {kind: extra_trees, features: [dates, words, target], n_estimators: 80, max_features: 0.6, min_samples_leaf: 2}
net: &net {kind: mlp, features: [dates, words], layers: [128, 128], duration: 1.0, weight_decay: 0.06}
net_coded: {<<: *net, features: [dates, words, pairs]}
net_wide: {<<: *net, layers: [256, 256], duration: 2.5, weight_decay: 0.04}
net_held: {<<: *net, layers: [256], weight_decay: 0.2, number_decay: 0.8, smoothing: 0.15}
net_rooted: {<<: *net, target: sqrt, needs: [skewed]}
kernel: &kernel {kind: kernel, features: [dates, words], kernel: matern, relevance: 0.4, mixing: 0.5}
kernel_turned: {<<: *kernel, kernel: laplace, relevance: 0.6, mixing: 1.0}
kernel_coded: {<<: *kernel, features: [dates, words, target], kernel: laplace, relevance: 0.8, mixing: 0.0}
kernel_logged: {<<: *kernel, target: log, needs: [skewed]}
spline: {kind: spline, features: [dates, words]}
spline_rich: {kind: spline, features: [dates, words, pairs, ratios]}
spline_logged: {kind: spline, features: [dates, words], target: log, needs: [skewed]}
linear: {kind: linear, features: [dates, words]}
near: {kind: knn, features: [dates, words], n_neighbors: 15, power: 2.0, max_rows: 12000}
first: {<<: *plain, features: [dates, words, target], learning_rate: 0.25}
paired_deep: {<<: *plain, features: [dates, words, pairs, linear], num_leaves: 96, colsample_bytree: 0.4, reg_lambda: 10.0}
random_deep: {<<: *plain, features: [dates, words, pairs, ratios], extra_trees: true, num_leaves: 128,
              min_child_samples: 3, colsample_bytree: 0.5, reg_lambda: 3.0}
random_logged: {<<: *plain, features: [dates, words, target, linear], extra_trees: true, num_leaves: 16,
                min_child_samples: 3, colsample_bytree: 0.4, target: log, needs: [skewed]}
net_wide_coded: {<<: *net, features: [dates, words, pairs], layers: [256, 256], duration: 2.5, weight_decay: 0.04}
net_logged: {<<: *net, features: [dates, words, target], target: log, needs: [skewed]}
crossed: {<<: *plain, features: [dates, words, crosses], colsample_bytree: 0.3, reg_lambda: 10.0}
random_crossed: {<<: *plain, features: [dates, words, crosses, linear], extra_trees: true, num_leaves: 32,
                 min_child_samples: 5, colsample_bytree: 0.5}
net_crossed: {<<: *net, features: [dates, words, crosses]}
