# A vote among the learners.
kind: vote
voting: soft    # soft or majority for classes; mean or median for amounts
weights: equal  # equal; learned, from validation scores; or by learner, as in {booster: 2, linear: 1}
voters: best    # best: each learner's best trial, and each variant of an `each`; all: every finalist
