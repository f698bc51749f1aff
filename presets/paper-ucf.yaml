# After `paper`: the published crowd settings for UCF_CC_50.
crowd:
  source: data/sources/ucf-cc-50.yaml
regressor:
  hidden: [100, 50]
  folds: 5
mrf:
  data_weight: [0.85]
  data_cap: [1000]
  smooth_cap: [3500]
