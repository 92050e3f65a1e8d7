# Your own scikit-learn estimator. A model that holds one loads only with `trust`.
#   svm: {kind: sklearn, estimator: sklearn.svm.SVC, params: {gamma: scale},
#         search: {params.C: {low: 0.1, high: 100.0, log: true}}}
kind: sklearn
share: 1
input: scaled  # or numbers (blanks as NaN, categories as codes), or frame (the features as they were read)
holds_rows: true  # say false if your estimator keeps no training rows
search: {}
start:
  - {}
