# For non-commercial use.
kind: download
name: Tiny ImageNet
files:
  - url: http://cs231n.stanford.edu/tiny-imagenet-200.zip
    sha256: 6198c8ae015e2b3e007c7841da39ec069199b9aa3bfa943a462022fe5e43c821
