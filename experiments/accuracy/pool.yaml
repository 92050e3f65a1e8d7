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
