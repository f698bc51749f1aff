# After `fast`: ShanghaiTech B, whose heads are larger.
crowd:
  source: data/sources/shanghaitech.yaml
  part: B
features:
  cell: 24
regressor:
  epochs: 8
  members: 6
