# After `paper`: the published crowd settings for ShanghaiTech B.
crowd:
  source: data/sources/shanghaitech.yaml
  part: B
regressor:
  hidden: [100, 100, 50, 50]
mrf:
  data_weight: [8]
  data_cap: [200]
  smooth_cap: [200]
