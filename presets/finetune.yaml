# Faster R-CNN and RetinaNet fine-tuned on the boxes of coco.source, sized for a CPU.
anchors:
  input_size: 320
detectors:
  faster_rcnn:
    model: faster_rcnn
    weights: data/sources/none.yaml
    anchors: data/sources/fixed_anchors.json
    train:
      backbone: resnet18.a1_in1k
      pretrained: true
      input_size: 320
      channels: 64
      anchor_size: 20
      epochs: 8
      batch_size: 4
      learning_rate: 0.001
      flip: true
  retinanet:
    model: retinanet
    weights: data/sources/none.yaml
    anchors: data/sources/fixed_anchors.json
    train:
      backbone: resnet18.a1_in1k
      pretrained: true
      input_size: 320
      channels: 64
      anchor_size: 20
      epochs: 9
      batch_size: 4
      learning_rate: 0.001
      flip: true
