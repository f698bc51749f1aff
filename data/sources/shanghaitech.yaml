# No checksum is published, so the pictures are counted: 482 in part A and 716 in part B.
kind: download
name: ShanghaiTech
files:
  - url: https://www.dropbox.com/scl/fi/dkj5kulc9zj0rzesslck8/ShanghaiTech_Crowd_Counting_Dataset.zip?rlkey=ymbcj50ac04uvqn8p49j9af5f&dl=1
images: 1198
