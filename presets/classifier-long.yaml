# After `fast`: the classifier with maps twice as fine, for longer.
train:
  stem: stride2
  epochs: 26
  shallow_epochs: 25
  batch_size: 128
  learning_rate: 0.06
  muon_rate: 0.045
  shift: 6
  scales: [0.5, 0.5, 0.75, 0.75, 0.75, 0.75, 1]
