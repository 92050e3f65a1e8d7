# @package _global_
# A trained model beside new learners. It must have been trained on other rows than these:
#   autoens experiment=pretrained data.path=new.csv data.target=COLUMN learners.old.model=RUN/model
learners:
  old: {kind: pretrained, model: last_year/model}  # a folder, or an MLflow URI
  linear: {}
  booster: {}
