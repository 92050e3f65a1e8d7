# Folds run on n_jobs threads of this process, and share one copy of the data.
kind: threads
