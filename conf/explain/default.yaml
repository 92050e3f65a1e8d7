reasons: 3  # command=explain: the columns to name for each row
passes: 1   # four times the passes take four times as long, and halve the sampling error
