# The quickest good recipes that we have, on the public data sets.
tinyimagenet:
  source: data/sources/tiny-imagenet.yaml
  image_size: 64
train:
  stem: stride4
  width: 64
  shortcut: pooled
  whiten: true
  pretrained: null
  epochs: 12
  shallow_epochs: 10
  batch_size: 512
  optimiser: muon
  learning_rate: 0.2
  muon_rate: 0.11
  weight_decay: 0.0001
  label_smoothing: 0.2
  flip: alternate
  shift: 5
  cutout: 0
  scales: [1]
  watched_images: 2000
  precision: auto
coco:
  source: data/sources/coco-2017.yaml
  images: data/sources/none.yaml
  train_split: auto
  eval_split: auto
anchors:
  method: refined
  input_size: 640
detectors:
  faster_rcnn:
    model: fasterrcnn_mobilenet_v3_large_320_fpn
    weights: data/sources/none.yaml
    anchors: data/sources/fixed_anchors.json
    train: null
misses:
  matching: coco
crowd:
  source: data/sources/shanghaitech.yaml
  part: A
features:
  method: dense
  backbone: resnet50.a1_in1k
  pretrained: true
  precision: auto
  taps: [3]
  cell: 18
  views: [32, 16]
regressor:
  hidden: [96, 48, 48]
  loss: poisson
  epochs: 8
  learning_rate: 0.002
  weight_decay: 0.05
  members: 6
  val_fraction: 0.1
  precision: auto
mrf:
  choose: true
  whole_counts: false
  data_weight: [1, 4, 16]
  data_cap: [200]
  smooth_cap: [10, 105]
  log_scale: [false, true]
  contrast: [0, 1]
