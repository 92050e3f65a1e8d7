# A model stores these. Given to predict or evaluate, the last three replace the model's for that call.
calibrate: true  # probabilities, where cross-validation shows that it helps

# With neither of the next two, a metric that judges decisions (f1, mcc, ...) chooses the rule.
threshold: null  # the positive class is predicted from this probability up
costs: {}        # by true class, then by decided class: {churn: {stay: 200}, stay: {churn: 15}}
                 # A mistake that is not listed costs 1, and {churn: 200} prices every mistake on churn.

coverage: null   # of the lower and upper columns of a regression; null is 0.9 for a new model
