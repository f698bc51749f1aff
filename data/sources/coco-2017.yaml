# The labels of train2017 and val2017, and the pictures of val2017.
kind: download
name: COCO 2017
files:
  - url: http://images.cocodataset.org/zips/val2017.zip
    sha256: 4f7e2ccb2866ec5041993c9cf2a952bbed69647b115d0f74da7ce8f4bef82f05
  - url: http://images.cocodataset.org/annotations/annotations_trainval2017.zip
    sha256: 113a836d90195ee1f884e704da6304dfaaecff1f023f49b6ca93c4aaae470268
