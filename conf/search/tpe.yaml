# Optuna's TPE sampler proposes each trial from the scores of the earlier ones.
sampler: tpe     # tpe or random
portfolio: true  # begin with the candidates of portfolio.yaml, for learners with no search or start of yours
prune: true      # drop a trial whose first fold does not help the blend, or lags its learner's median
keep: 3          # best trials kept per learner as possible members, beside its starts
patience: 60     # stop after this many trials that do not improve the blend; budget.trials overrides it
batch: 4         # with no clock, trials proposed at a time, whatever n_jobs is
hold_rows: true  # false leaves out learners whose saved models hold training rows (knn, kernel)
