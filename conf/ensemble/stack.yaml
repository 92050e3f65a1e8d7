# A linear meta-learner on the candidates' predictions (for classes, their log-probabilities).
kind: stack
l2: 10.0  # pulls the coefficients towards an even mean; counts for less as rows grow
