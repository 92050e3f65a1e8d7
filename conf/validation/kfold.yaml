# Shuffled folds that all candidates share. Each class is spread evenly over them.
folds: 5
