# The folds that all candidates share. By default they are shuffled, with each class spread evenly.
folds: auto        # a number; auto suits the table and the budget
repeats: auto      # how many times to shuffle and split
holdout: null      # a share of the rows, such as 0.2, as one validation set in place of folds
group: auto        # a column whose equal values share a fold; auto is a data.id that repeats, null is none
time: null         # a column of dates or numbers: folds then train on the past and score what follows
gap: 0             # left out before each scored period: days for dates, else the column's own units
column: null       # a column that gives each row's fold; a blank, -1 or train is never scored
