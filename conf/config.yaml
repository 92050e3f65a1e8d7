# Every key below can be set on the command line: budget.seconds=300 data.path=train.csv
# Every folder beside this file is a group, chosen by name: ensemble=stack experiment=tabular
defaults:
  - _self_
  - data: file
  - validation: kfold
  - learners: default
  - search: tpe
  - ensemble: blend
  - decision: default
  - explain: default
  - executor: threads
  - cache: default
  - tracking: mlflow
  - preset: null
  - experiment: null
  # autoens prints its own messages and writes its own config.yaml.
  - override hydra/job_logging: none

command: fit  # fit, diagnose; or with a model: predict, evaluate, explain, refit
model: null   # a run's model folder, or an MLflow URI such as models:/churn/1
output: null  # the file that predict, explain or evaluate writes
trust: []     # import paths that a loaded model may use: those of your own estimators
resume: null  # the folder of a run that was killed, to go on with
replay: null  # the folder of a finished run, to repeat with no clock

task: auto    # auto, binary, multiclass or regression
metric: auto  # auto is roc_auc, log_loss or rmse, by task
seed: 0       # of every random choice
n_jobs: -1    # threads; -1 is every core that the process may use
collapse: false  # refit each member once on all rows, in place of its fold models: quicker to serve

budget:
  seconds: 60   # for the whole run; null is no clock, and then the run repeats exactly
  trials: null  # candidates to try at most
  memory: null  # the most that the run may use, such as 8GB; null is what the machine or the container allows
  latency: null # seconds that the model may take to predict one row

# What the ensemble is compared with, on the same folds. null skips the comparison.
baseline:
  kind: lightgbm
  share: 2  # of time, on the scale of the learners' shares
  search: {}
  start: [{learning_rate: 0.1, num_leaves: 31}]

hydra:
  output_subdir: null
  run:
    dir: outputs/${now:%Y-%m-%d}/${now:%H-%M-%S.%f}
  sweep:
    dir: outputs/${now:%Y-%m-%d}/${now:%H-%M-%S.%f}
    subdir: ${hydra.job.num}
