# A model stores these. Given to predict or evaluate, the last three replace the model's for that call.
# With no threshold and no costs, a metric that judges decisions (f1, mcc, ...) chooses the rule.
calibrate: true  # whether to calibrate probabilities, where cross-validation shows that it helps
threshold: null  # the positive class is predicted from this probability up
costs: {}        # of mistakes, by true class and then decided class: {churn: {stay: 200}, stay: {churn: 15}}
                 # A mistake that is not listed costs 1, and {churn: 200} prices every mistake on churn.
coverage: null   # of the lower and upper columns of a regression; null is 0.9 for a new model
