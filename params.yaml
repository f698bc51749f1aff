# docs/params.md explains every key. `whymiss preset` lists ready-made settings.
# A `source` is your own folder, archive or annotation file, or a descriptor in data/sources/ (none.yaml: study off).

tinyimagenet:
  source: data/sources/sample.yaml
  image_size: 64

split:
  val_fraction: 0.3
  official: false # true takes the data set's own split
  seed: 0

train:
  stem: stride4 # paper, stride2, stride4 or imagenet
  width: 16 # 64 is the real ResNet-18
  shortcut: strided # strided or pooled
  whiten: false
  pretrained: null
  epochs: 8
  shallow_epochs: 0
  batch_size: 64
  optimiser: muon # sgd or muon
  learning_rate: 0.1
  muon_rate: 0.1
  weight_decay: 0.0001
  label_smoothing: 0.1
  flip: 0 # a chance, or alternate
  shift: 4
  cutout: 0
  scales: [1]
  watched_images: null # validation pictures scored before the last epoch; null is all
  precision: auto # auto, float32 or bfloat16
  seed: 0

gradcam:
  count: 10
  method: gradcam # gradcam, gradcam++ or layercam
  seed: 0

coco:
  source: data/sources/sample.yaml
  images: data/sources/none.yaml # the pictures' folder, if `source` does not hold them
  train_split: auto # the data set's own splits, or else a seeded one
  eval_split: auto
  eval_fraction: 0.2
  seed: 0

anchors:
  k: 5
  method: refined # refined, iou or paper
  sweep: [3, 4, 5, 6]
  input_size: 256
  resize: stretch # stretch or letterbox
  current: [] # your own anchors, as [width, height] in pixels, to score beside the fitted ones
  seed: 0

detectors:
  faster_rcnn:
    model: faster_rcnn # anything that `whymiss misses --detector` takes
    weights: data/sources/none.yaml # or your checkpoint, with `train: null`
    anchors: data/sources/fixed_anchors.json # results/anchors.json takes the fitted ones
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
  matching: coco # coco or paper
  pictures: 60 # for each detector

crowd:
  source: data/sources/sample.yaml
  part: A # where the source holds both parts of ShanghaiTech

features:
  method: dense # dense or patch
  backbone: test_resnet
  pretrained: false
  precision: auto
  taps: [1, 2]
  cell: 16 # a cell's side in the picture's pixels
  views: [32] # its side as the backbone sees it, once for each
  longest_side: 2048

regressor:
  hidden: [32, 16, 16]
  loss: poisson # poisson, squared or absolute
  epochs: 50
  learning_rate: 0.004
  weight_decay: 0.05
  members: 1
  val_fraction: 0.2
  folds: 5 # for data with no test split
  precision: auto
  seed: 0

mrf:
  levels: 5
  iterations: 5
  choose: true # try every combination below, and no smoothing, on validation pictures
  whole_counts: false
  data_weight: [1, 4, 16]
  data_cap: [200]
  smooth_cap: [10, 105]
  log_scale: [false, true]
  contrast: [0, 1]

runtime:
  device: auto
  processes: 1 # for training, the detector dump and crowd features: one for each GPU
