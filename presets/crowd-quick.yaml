# After `fast`: crowd features from one view at the picture's own scale, for a quarter of the time.
features:
  method: dense
  backbone: resnet50.a1_in1k
  pretrained: true
  precision: auto
  taps: [2, 3]
  cell: 16
  views: [16]
