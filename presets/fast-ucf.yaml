# After `fast`: UCF_CC_50, whose heads are smaller and whose pictures are few.
crowd:
  source: data/sources/ucf-cc-50.yaml
features:
  cell: 12
regressor:
  epochs: 8
  members: 5
  val_fraction: 0.2
  folds: 5
