# What `command=explain` writes for each row.
reasons: 3  # the columns to name for each row
passes: 1   # of sampling; four times the passes take four times as long, and halve the sampling error
