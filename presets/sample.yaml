# As committed: generated data, small models, no network.
tinyimagenet:
  source: data/sources/sample.yaml
  image_size: 64
split:
  val_fraction: 0.3
  official: false
  seed: 0
train:
  stem: stride4
  width: 16
  shortcut: strided
  whiten: false
  pretrained: null
  epochs: 8
  shallow_epochs: 0
  batch_size: 64
  optimiser: muon
  learning_rate: 0.1
  muon_rate: 0.1
  weight_decay: 0.0001
  label_smoothing: 0.1
  flip: 0
  shift: 4
  cutout: 0
  scales: [1]
  watched_images: null
  precision: auto
  seed: 0
gradcam:
  count: 10
  method: gradcam
  seed: 0
coco:
  source: data/sources/sample.yaml
  images: data/sources/none.yaml
  train_split: auto
  eval_split: auto
  eval_fraction: 0.2
  seed: 0
anchors:
  k: 5
  method: refined
  sweep: [3, 4, 5, 6]
  input_size: 256
  resize: stretch
  current: []
  seed: 0
detectors:
  faster_rcnn:
    model: faster_rcnn
    weights: data/sources/none.yaml
    anchors: data/sources/fixed_anchors.json
    train:
      backbone: test_resnet
      pretrained: false
      input_size: 128
      channels: 32
      anchor_size: 16
      epochs: 5
      batch_size: 8
      learning_rate: 0.005
      flip: false
  retinanet:
    model: retinanet
    weights: data/sources/none.yaml
    anchors: data/sources/fixed_anchors.json
    train:
      backbone: test_resnet
      pretrained: false
      input_size: 128
      channels: 32
      anchor_size: 16
      epochs: 9
      batch_size: 8
      learning_rate: 0.004
      flip: false
misses:
  score_threshold: 0.3
  iou_threshold: 0.5
  matching: coco
  pictures: 60
crowd:
  source: data/sources/sample.yaml
  part: A
features:
  method: dense
  backbone: test_resnet
  pretrained: false
  precision: auto
  taps: [1, 2]
  cell: 16
  views: [32]
  longest_side: 2048
regressor:
  hidden: [32, 16, 16]
  loss: poisson
  epochs: 50
  learning_rate: 0.004
  weight_decay: 0.05
  members: 1
  val_fraction: 0.2
  folds: 5
  precision: auto
  seed: 0
mrf:
  levels: 5
  iterations: 5
  choose: true
  whole_counts: false
  data_weight: [1, 4, 16]
  data_cap: [200]
  smooth_cap: [10, 105]
  log_scale: [false, true]
  contrast: [0, 1]
