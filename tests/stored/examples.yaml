# Each entry is an experiment file, and its model is kept in models/ under its name. Add entries; change none.
# They are made in order, so that a later one can hold an earlier one.

# ------------------------------------------------------------ combiners, features and decisions
binary_blend:
  task: binary
  metric: f1  # tunes a threshold
  learners:
    booster: {n_estimators: 20, search: {}, features: [dates, words, pairs, ratios, linear]}
    linear: {search: {}}
multiclass_stack:
  task: multiclass
  learners:
    booster: {n_estimators: 10, search: {}, multi_strategy: one_output_per_tree, features: [dates, crosses]}
    naive_bayes: {search: {}}
  ensemble: {kind: stack}
  decision: {costs: {high: 5}}
regression_layers:
  task: regression
  learners:
    booster: {n_estimators: 20, search: {}, target: log, features: [dates, words, target]}
    linear: {search: {}, target: sqrt}
  ensemble: {kind: stack, layers: [[linear, {kind: booster, n_estimators: 10}], [mean]], passthrough: true}
multiclass_majority:
  task: multiclass
  learners: &plain
    linear: {search: {}, features: []}
    naive_bayes: {search: {}, features: []}
    tree: {search: {}, features: [], max_depth: 3}
  ensemble: {kind: vote, voting: majority, weights: learned}
regression_median:
  task: regression
  learners: *plain
  ensemble: {kind: vote, voting: median}

# ------------------------------------------------------------ every kind of member; a vote keeps them all
binary_learners: &ours
  task: binary
  collapse: true
  ensemble: {kind: vote}
  learners: &own_kinds
    booster: {search: {}, n_estimators: 10}
    forest: {search: {}, n_estimators: 3, max_depth: 4}
    extra_trees: {search: {}, n_estimators: 3, max_depth: 4}
    tree: {search: {}, max_depth: 4}
    mlp: {search: {}, layers: [8], features: []}
    kernel: {search: {}, max_rows: 60, features: []}
    knn: {search: {}, max_rows: 60, features: []}
    linear: {search: {}}
    spline: {search: {}}
    naive_bayes: {search: {}}
    bagging: {search: {}, n_estimators: 3, of: {kind: tree, max_depth: 3}}
    bagged_linear: {kind: bagging, search: {}, n_estimators: 2, max_features: 0.6, of: linear}
    adaboost: {search: {}, n_estimators: 4}
    voting: {of: [linear, {kind: tree, max_depth: 3}]}
    stacking: {of: [linear, {kind: tree, max_depth: 3}], cv: 2}
    pretrained: {model: binary_blend}
multiclass_learners:
  <<: *ours
  task: multiclass
  learners: {<<: *own_kinds, pretrained: {model: multiclass_majority}}
regression_learners:
  <<: *ours
  task: regression
  learners: {<<: *own_kinds, pretrained: {model: regression_median}}

binary_libraries: &others
  task: binary
  collapse: true
  ensemble: {kind: vote}
  learners: &other_kinds
    lightgbm: {search: {}, n_estimators: 3, num_leaves: 4}
    xgboost: {search: {}, n_estimators: 3, max_depth: 2}
    catboost: {search: {}, n_estimators: 3, depth: 2}
    sklearn: {estimator: sklearn.linear_model.RidgeClassifier}  # no probabilities, so it needs a link
multiclass_libraries:
  <<: *others
  task: multiclass
regression_libraries:
  <<: *others
  task: regression
  learners: {<<: *other_kinds, sklearn: {estimator: sklearn.linear_model.Ridge}}
