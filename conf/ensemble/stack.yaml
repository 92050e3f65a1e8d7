# Learners that are fitted on the finalists' out-of-fold predictions. The plain blend is shown beside them.
kind: stack
rounds: 40  # of the plain blend

# With no layers, the stack is one linear meta-learner whose coefficients cannot be negative.
# This pulls them towards an even mean, and counts for less as rows grow.
l2: 10.0

layers: null        # lists of learners, each feeding the next: [[linear, booster], [mean]]
passthrough: false  # whether the layers also see the table's own columns
share: 0.25         # of the budget, left to the layers
