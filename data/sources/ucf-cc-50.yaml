# No checksum is published, so the pictures are counted.
kind: download
name: UCF_CC_50
files:
  - url: https://www.crcv.ucf.edu/data/ucf-cc-50/UCFCrowdCountingDataset_CVPR13.rar
images: 50
