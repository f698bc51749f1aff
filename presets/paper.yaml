# The published settings on the public data sets. Days of work without a GPU.
tinyimagenet:
  source: data/sources/tiny-imagenet.yaml
  image_size: 64
split:
  val_fraction: 0.3
  official: false
train:
  stem: paper
  width: 64
  shortcut: strided
  whiten: false
  pretrained: null
  epochs: 30
  shallow_epochs: 0
  batch_size: 256
  optimiser: sgd
  learning_rate: 0.02
  weight_decay: 0.0001
  label_smoothing: 0
  flip: 0.7
  shift: 3
  cutout: 0.7
  scales: [1]
  watched_images: null
  precision: float32
coco:
  source: data/sources/coco-2017.yaml
  images: data/sources/none.yaml
  train_split: auto
  eval_split: auto
anchors:
  method: paper
  input_size: 640
detectors: # torchvision's weights, not detectron2's as published: see docs/misses.md
  faster_rcnn:
    model: fasterrcnn_resnet50_fpn
    weights: data/sources/none.yaml
    anchors: data/sources/fixed_anchors.json
    train: null
  retinanet:
    model: retinanet_resnet50_fpn
    weights: data/sources/none.yaml
    anchors: data/sources/fixed_anchors.json
    train: null
misses:
  score_threshold: 0.3
  iou_threshold: 0.5
  matching: paper
crowd:
  source: data/sources/shanghaitech.yaml
  part: A
features:
  method: patch
  backbone: resnet152.tv_in1k
  pretrained: true
  precision: float32
regressor:
  hidden: [100, 100, 50, 50]
  loss: squared
  epochs: 30
  learning_rate: 0.001
  weight_decay: 0
  members: 1
  val_fraction: 0
  precision: float32
mrf:
  levels: 5
  iterations: 5
  choose: false
  whole_counts: true
  data_weight: [1]
  data_cap: [200]
  smooth_cap: [105]
  log_scale: [false]
  contrast: [0]
