sampler: tpe   # tpe or random
prune: true    # drop a trial whose first fold is worse than its learner's median
keep: 4        # best trials kept per learner as possible members, beside its starts
patience: 100  # stop after this many trials with no new best; budget.trials overrides it
batch: 4       # with no clock, trials proposed at a time, whatever n_jobs is
hold_rows: true  # false leaves out learners whose saved models hold training rows (knn, kernel)
