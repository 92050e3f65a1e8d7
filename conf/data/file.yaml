# A table of your own.
path: null       # a table file, or sklearn:NAME for a table that scikit-learn ships
target: null     # the column to predict
test_path: null  # labelled rows that are scored once, at the end
id: []           # columns that name a row: never learned from, and copied to scored files
drop: []         # columns to leave out
keep: []         # columns to learn from, though the audit would leave them out
weight: null     # a column of row weights
header: null     # whether the first row holds names; null decides from the file
types: {}        # column: type, where the inferred type is wrong
missing: []      # further spellings of a blank, such as -999
positive: null   # the positive class of a binary target
classes: []      # how to spell the classes in predictions, if not as the table does; a refit sets it
