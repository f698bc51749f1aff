# Each stage's source deps are exactly the modules that it imports. `make deps` rewrites them.
stages:
  download_tinyimagenet:
    cmd: python -m stages.check && python -m stages.download_tinyimagenet
    params: [tinyimagenet]
    outs: [data/prepared/classes]
    deps:
      - ${tinyimagenet.source}
      - stages/__init__.py
      - stages/common.py
      - stages/download_tinyimagenet.py
      - src/whymiss/__init__.py
      - src/whymiss/cache.py
      - src/whymiss/errors.py
      - src/whymiss/files.py
      - src/whymiss/images.py
      - src/whymiss/process.py
      - src/whymiss/progress.py
      - src/whymiss/settings.py
      - src/whymiss/datasets/__init__.py
      - src/whymiss/datasets/archive.py
      - src/whymiss/datasets/classes.py
      - src/whymiss/datasets/download.py
      - src/whymiss/datasets/params.py
      - src/whymiss/datasets/source.py
      - src/whymiss/datasets/formats/__init__.py
      - src/whymiss/datasets/formats/class_folders.py
      - src/whymiss/datasets/sample/__init__.py
      - src/whymiss/datasets/sample/classes.py
      - src/whymiss/datasets/sample/digits.py

  split:
    cmd: python -m stages.check && python -m stages.split
    params: [split]
    outs: [results/split]
    deps:
      - data/prepared/classes
      - stages/__init__.py
      - stages/common.py
      - stages/split.py
      - src/whymiss/__init__.py
      - src/whymiss/errors.py
      - src/whymiss/files.py
      - src/whymiss/process.py
      - src/whymiss/progress.py
      - src/whymiss/settings.py
      - src/whymiss/classifier/__init__.py
      - src/whymiss/classifier/params.py
      - src/whymiss/classifier/split.py
      - src/whymiss/datasets/__init__.py
      - src/whymiss/datasets/classes.py

  train_resnet18:
    cmd: python -m stages.check && python -m stages.train_resnet18
    params: [train, runtime.processes]
    outs: [results/classifier]
    metrics: [metrics/classifier.json: {cache: false}]
    plots:
      - plots/classifier:
          cache: false
          title: Validation accuracy
          x: epoch
          y: val_accuracy
          x_label: epoch
          y_label: accuracy
    deps:
      - data/prepared/classes
      - results/split
      - stages/__init__.py
      - stages/common.py
      - stages/shared.py
      - stages/train_resnet18.py
      - src/whymiss/__init__.py
      - src/whymiss/cache.py
      - src/whymiss/charts.py
      - src/whymiss/colours.py
      - src/whymiss/devices.py
      - src/whymiss/errors.py
      - src/whymiss/files.py
      - src/whymiss/output.py
      - src/whymiss/process.py
      - src/whymiss/progress.py
      - src/whymiss/resume.py
      - src/whymiss/section.py
      - src/whymiss/settings.py
      - src/whymiss/team.py
      - src/whymiss/weights.py
      - src/whymiss/classifier/__init__.py
      - src/whymiss/classifier/augment.py
      - src/whymiss/classifier/evaluate.py
      - src/whymiss/classifier/layers.py
      - src/whymiss/classifier/model.py
      - src/whymiss/classifier/optimisers.py
      - src/whymiss/classifier/params.py
      - src/whymiss/classifier/split.py
      - src/whymiss/classifier/start.py
      - src/whymiss/classifier/train.py
      - src/whymiss/datasets/__init__.py
      - src/whymiss/datasets/classes.py

  gradcam:
    cmd: python -m stages.check && python -m stages.gradcam
    params: [gradcam]
    outs: [results/gradcam]
    metrics: [metrics/gradcam.json: {cache: false}]
    deps:
      - data/prepared/classes
      - results/split
      - results/classifier
      - stages/__init__.py
      - stages/common.py
      - stages/gradcam.py
      - src/whymiss/__init__.py
      - src/whymiss/devices.py
      - src/whymiss/drawing.py
      - src/whymiss/errors.py
      - src/whymiss/files.py
      - src/whymiss/images.py
      - src/whymiss/output.py
      - src/whymiss/process.py
      - src/whymiss/progress.py
      - src/whymiss/section.py
      - src/whymiss/settings.py
      - src/whymiss/weights.py
      - src/whymiss/classifier/__init__.py
      - src/whymiss/classifier/cams.py
      - src/whymiss/classifier/explain.py
      - src/whymiss/classifier/layers.py
      - src/whymiss/classifier/model.py
      - src/whymiss/classifier/params.py
      - src/whymiss/classifier/split.py
      - src/whymiss/datasets/__init__.py
      - src/whymiss/datasets/classes.py

  download_coco:
    cmd: python -m stages.check && python -m stages.download_coco
    params: [coco]
    outs: [data/prepared/boxes]
    deps:
      - ${coco.source}
      - ${coco.images}
      - stages/__init__.py
      - stages/common.py
      - stages/download_coco.py
      - src/whymiss/__init__.py
      - src/whymiss/cache.py
      - src/whymiss/errors.py
      - src/whymiss/files.py
      - src/whymiss/images.py
      - src/whymiss/process.py
      - src/whymiss/progress.py
      - src/whymiss/settings.py
      - src/whymiss/datasets/__init__.py
      - src/whymiss/datasets/archive.py
      - src/whymiss/datasets/download.py
      - src/whymiss/datasets/finder.py
      - src/whymiss/datasets/labels.py
      - src/whymiss/datasets/names.py
      - src/whymiss/datasets/params.py
      - src/whymiss/datasets/pictures.py
      - src/whymiss/datasets/prepared.py
      - src/whymiss/datasets/source.py
      - src/whymiss/datasets/splits.py
      - src/whymiss/datasets/table.py
      - src/whymiss/datasets/formats/__init__.py
      - src/whymiss/datasets/formats/coco.py
      - src/whymiss/datasets/formats/coco_folder.py
      - src/whymiss/datasets/formats/shapes.py
      - src/whymiss/datasets/formats/text.py
      - src/whymiss/datasets/formats/voc.py
      - src/whymiss/datasets/formats/yolo.py
      - src/whymiss/datasets/sample/__init__.py
      - src/whymiss/datasets/sample/digits.py
      - src/whymiss/datasets/sample/scenes.py

  coco_stats:
    cmd: python -m stages.check && python -m stages.coco_stats
    outs: [results/stats]
    metrics: [metrics/stats.json: {cache: false}]
    plots: [plots/stats: {cache: false}]
    deps:
      - data/prepared/boxes
      - stages/__init__.py
      - stages/coco_stats.py
      - stages/common.py
      - src/whymiss/__init__.py
      - src/whymiss/charts.py
      - src/whymiss/colours.py
      - src/whymiss/errors.py
      - src/whymiss/files.py
      - src/whymiss/output.py
      - src/whymiss/process.py
      - src/whymiss/progress.py
      - src/whymiss/section.py
      - src/whymiss/settings.py
      - src/whymiss/boxes/__init__.py
      - src/whymiss/boxes/maths.py
      - src/whymiss/boxes/stats.py
      - src/whymiss/boxes/stats_charts.py
      - src/whymiss/boxes/stats_output.py
      - src/whymiss/datasets/__init__.py
      - src/whymiss/datasets/prepared.py
      - src/whymiss/datasets/splits.py
      - src/whymiss/datasets/table.py

  kmeans_anchors:
    cmd: python -m stages.check && python -m stages.kmeans_anchors
    params: [anchors]
    outs: [results/anchors, results/anchors.json]
    metrics: [metrics/anchors.json: {cache: false}]
    plots:
      - plots/anchors:
          cache: false
          title: Mean IoU of the fitted anchors
          x: k
          y: mean_iou
          x_label: anchors (k)
          y_label: mean IoU
    deps:
      - data/prepared/boxes
      - stages/__init__.py
      - stages/common.py
      - stages/kmeans_anchors.py
      - src/whymiss/__init__.py
      - src/whymiss/charts.py
      - src/whymiss/colours.py
      - src/whymiss/errors.py
      - src/whymiss/files.py
      - src/whymiss/output.py
      - src/whymiss/process.py
      - src/whymiss/progress.py
      - src/whymiss/section.py
      - src/whymiss/settings.py
      - src/whymiss/boxes/__init__.py
      - src/whymiss/boxes/anchor_charts.py
      - src/whymiss/boxes/anchor_file.py
      - src/whymiss/boxes/anchor_output.py
      - src/whymiss/boxes/anchor_study.py
      - src/whymiss/boxes/anchors.py
      - src/whymiss/boxes/coverage.py
      - src/whymiss/boxes/maths.py
      - src/whymiss/boxes/params.py
      - src/whymiss/boxes/stats_charts.py
      - src/whymiss/datasets/__init__.py
      - src/whymiss/datasets/prepared.py
      - src/whymiss/datasets/splits.py
      - src/whymiss/datasets/table.py

  prepare_detector:
    foreach: ${detectors}
    do:
      cmd: python -m stages.check && python -m stages.prepare_detector ${key}
      params: ["detectors.${key}", runtime.processes]
      outs: ["results/detectors/${key}"]
      deps:
        - data/prepared/boxes
        - ${item.anchors}
        - ${item.weights}
        - stages/__init__.py
        - stages/common.py
        - stages/prepare_detector.py
        - stages/shared.py
        - src/whymiss/__init__.py
        - src/whymiss/cache.py
        - src/whymiss/devices.py
        - src/whymiss/errors.py
        - src/whymiss/files.py
        - src/whymiss/images.py
        - src/whymiss/process.py
        - src/whymiss/progress.py
        - src/whymiss/resume.py
        - src/whymiss/settings.py
        - src/whymiss/team.py
        - src/whymiss/weights.py
        - src/whymiss/boxes/__init__.py
        - src/whymiss/boxes/anchor_file.py
        - src/whymiss/boxes/maths.py
        - src/whymiss/datasets/__init__.py
        - src/whymiss/datasets/names.py
        - src/whymiss/datasets/prepared.py
        - src/whymiss/datasets/splits.py
        - src/whymiss/datasets/table.py
        - src/whymiss/detectors/__init__.py
        - src/whymiss/detectors/anchors.py
        - src/whymiss/detectors/checkpoints.py
        - src/whymiss/detectors/finetune.py
        - src/whymiss/detectors/hooks.py
        - src/whymiss/detectors/load.py
        - src/whymiss/detectors/models.py
        - src/whymiss/detectors/params.py
        - src/whymiss/detectors/prepare.py
        - src/whymiss/detectors/spec.py
        - src/whymiss/detectors/trace.py
        - src/whymiss/detectors/adapters/__init__.py
        - src/whymiss/detectors/adapters/detectron2.py
        - src/whymiss/detectors/adapters/detr.py
        - src/whymiss/detectors/adapters/torchvision.py
        - src/whymiss/detectors/adapters/trained.py
        - src/whymiss/detectors/adapters/yolo.py

  run_detector_dump:
    foreach: ${detectors}
    do:
      cmd: python -m stages.check && python -m stages.run_detector_dump ${key}
      params: ["detectors.${key}"]
      outs: ["results/evidence/${key}"]
      deps:
        - data/prepared/boxes
        - results/detectors/${key}
        - stages/__init__.py
        - stages/common.py
        - stages/run_detector_dump.py
        - stages/shared.py
        - src/whymiss/__init__.py
        - src/whymiss/cache.py
        - src/whymiss/colours.py
        - src/whymiss/devices.py
        - src/whymiss/errors.py
        - src/whymiss/files.py
        - src/whymiss/images.py
        - src/whymiss/process.py
        - src/whymiss/progress.py
        - src/whymiss/settings.py
        - src/whymiss/team.py
        - src/whymiss/weights.py
        - src/whymiss/boxes/__init__.py
        - src/whymiss/boxes/anchor_file.py
        - src/whymiss/boxes/maths.py
        - src/whymiss/datasets/__init__.py
        - src/whymiss/datasets/finder.py
        - src/whymiss/datasets/names.py
        - src/whymiss/datasets/pictures.py
        - src/whymiss/datasets/prepared.py
        - src/whymiss/datasets/splits.py
        - src/whymiss/datasets/table.py
        - src/whymiss/detectors/__init__.py
        - src/whymiss/detectors/anchors.py
        - src/whymiss/detectors/checkpoints.py
        - src/whymiss/detectors/hooks.py
        - src/whymiss/detectors/load.py
        - src/whymiss/detectors/models.py
        - src/whymiss/detectors/params.py
        - src/whymiss/detectors/spec.py
        - src/whymiss/detectors/trace.py
        - src/whymiss/misses/__init__.py
        - src/whymiss/misses/classes.py
        - src/whymiss/misses/dump.py
        - src/whymiss/misses/evidence.py
        - src/whymiss/misses/mechanisms.py
        - src/whymiss/misses/running.py
        - src/whymiss/misses/shards.py
        - src/whymiss/misses/sources.py
        - src/whymiss/misses/store.py
        - src/whymiss/datasets/formats/__init__.py
        - src/whymiss/datasets/formats/coco.py
        - src/whymiss/datasets/formats/shapes.py
        - src/whymiss/detectors/adapters/__init__.py
        - src/whymiss/detectors/adapters/detectron2.py
        - src/whymiss/detectors/adapters/detr.py
        - src/whymiss/detectors/adapters/torchvision.py
        - src/whymiss/detectors/adapters/trained.py
        - src/whymiss/detectors/adapters/yolo.py

  attribute_fn:
    cmd: python -m stages.check && python -m stages.attribute_fn
    params: [misses, detectors]
    outs: [results/misses]
    metrics: [metrics/misses.json: {cache: false}]
    plots:
      - plots/misses:
          cache: false
          title: Misses of all detectors
          x: score
          y: misses
          x_label: score threshold
          y_label: misses
    deps:
      - data/prepared/boxes
      - results/evidence
      - stages/__init__.py
      - stages/attribute_fn.py
      - stages/common.py
      - src/whymiss/__init__.py
      - src/whymiss/charts.py
      - src/whymiss/colours.py
      - src/whymiss/drawing.py
      - src/whymiss/errors.py
      - src/whymiss/files.py
      - src/whymiss/images.py
      - src/whymiss/output.py
      - src/whymiss/process.py
      - src/whymiss/progress.py
      - src/whymiss/section.py
      - src/whymiss/settings.py
      - src/whymiss/team.py
      - src/whymiss/boxes/__init__.py
      - src/whymiss/boxes/maths.py
      - src/whymiss/datasets/__init__.py
      - src/whymiss/datasets/finder.py
      - src/whymiss/datasets/names.py
      - src/whymiss/datasets/pictures.py
      - src/whymiss/datasets/prepared.py
      - src/whymiss/datasets/splits.py
      - src/whymiss/datasets/table.py
      - src/whymiss/detectors/__init__.py
      - src/whymiss/detectors/trace.py
      - src/whymiss/misses/__init__.py
      - src/whymiss/misses/attribution.py
      - src/whymiss/misses/charts.py
      - src/whymiss/misses/classes.py
      - src/whymiss/misses/doubts.py
      - src/whymiss/misses/dump.py
      - src/whymiss/misses/evidence.py
      - src/whymiss/misses/explorer.py
      - src/whymiss/misses/matching.py
      - src/whymiss/misses/mechanisms.py
      - src/whymiss/misses/output.py
      - src/whymiss/misses/params.py
      - src/whymiss/misses/pictures.py
      - src/whymiss/misses/runs.py
      - src/whymiss/misses/sources.py
      - src/whymiss/misses/store.py
      - src/whymiss/misses/study.py
      - src/whymiss/datasets/formats/__init__.py
      - src/whymiss/datasets/formats/coco.py
      - src/whymiss/datasets/formats/shapes.py

  download_crowd:
    cmd: python -m stages.check && python -m stages.download_crowd
    params: [crowd]
    outs: [data/prepared/crowds]
    deps:
      - ${crowd.source}
      - stages/__init__.py
      - stages/common.py
      - stages/download_crowd.py
      - src/whymiss/__init__.py
      - src/whymiss/cache.py
      - src/whymiss/errors.py
      - src/whymiss/files.py
      - src/whymiss/images.py
      - src/whymiss/process.py
      - src/whymiss/progress.py
      - src/whymiss/settings.py
      - src/whymiss/datasets/__init__.py
      - src/whymiss/datasets/archive.py
      - src/whymiss/datasets/crowds.py
      - src/whymiss/datasets/download.py
      - src/whymiss/datasets/finder.py
      - src/whymiss/datasets/params.py
      - src/whymiss/datasets/source.py
      - src/whymiss/datasets/formats/__init__.py
      - src/whymiss/datasets/formats/points.py
      - src/whymiss/datasets/sample/__init__.py
      - src/whymiss/datasets/sample/crowds.py
      - src/whymiss/datasets/sample/digits.py

  crowd_patch_features:
    cmd: python -m stages.check && python -m stages.crowd_patch_features
    params: [features]
    outs: [results/crowd_features]
    deps:
      - data/prepared/crowds
      - stages/__init__.py
      - stages/common.py
      - stages/crowd_patch_features.py
      - stages/shared.py
      - src/whymiss/__init__.py
      - src/whymiss/cache.py
      - src/whymiss/devices.py
      - src/whymiss/errors.py
      - src/whymiss/files.py
      - src/whymiss/images.py
      - src/whymiss/process.py
      - src/whymiss/progress.py
      - src/whymiss/settings.py
      - src/whymiss/team.py
      - src/whymiss/weights.py
      - src/whymiss/crowd/__init__.py
      - src/whymiss/crowd/backbone.py
      - src/whymiss/crowd/feature_set.py
      - src/whymiss/crowd/features.py
      - src/whymiss/crowd/params.py
      - src/whymiss/crowd/patches.py
      - src/whymiss/datasets/__init__.py
      - src/whymiss/datasets/crowds.py

  train_regressor:
    cmd: python -m stages.check && python -m stages.train_regressor
    params: [regressor]
    outs: [results/crowd_regressor]
    deps:
      - results/crowd_features
      - stages/__init__.py
      - stages/common.py
      - stages/train_regressor.py
      - src/whymiss/__init__.py
      - src/whymiss/devices.py
      - src/whymiss/errors.py
      - src/whymiss/files.py
      - src/whymiss/process.py
      - src/whymiss/progress.py
      - src/whymiss/settings.py
      - src/whymiss/weights.py
      - src/whymiss/crowd/__init__.py
      - src/whymiss/crowd/feature_set.py
      - src/whymiss/crowd/grids.py
      - src/whymiss/crowd/head.py
      - src/whymiss/crowd/model.py
      - src/whymiss/crowd/params.py
      - src/whymiss/crowd/patches.py
      - src/whymiss/crowd/regressor.py
      - src/whymiss/datasets/__init__.py
      - src/whymiss/datasets/crowds.py

  mrf_bp:
    cmd: python -m stages.check && python -m stages.mrf_bp
    params: [mrf]
    outs: [results/crowd]
    metrics: [metrics/crowd.json: {cache: false}]
    plots:
      - plots/crowd:
          cache: false
          title: Crowd counts
          template: scatter
          x: true_count
          y: predicted_count
          x_label: true count
          y_label: predicted count
    deps:
      - data/prepared/crowds
      - results/crowd_regressor
      - stages/__init__.py
      - stages/common.py
      - stages/mrf_bp.py
      - src/whymiss/__init__.py
      - src/whymiss/charts.py
      - src/whymiss/colours.py
      - src/whymiss/devices.py
      - src/whymiss/drawing.py
      - src/whymiss/errors.py
      - src/whymiss/files.py
      - src/whymiss/images.py
      - src/whymiss/output.py
      - src/whymiss/process.py
      - src/whymiss/progress.py
      - src/whymiss/section.py
      - src/whymiss/settings.py
      - src/whymiss/weights.py
      - src/whymiss/crowd/__init__.py
      - src/whymiss/crowd/feature_set.py
      - src/whymiss/crowd/grids.py
      - src/whymiss/crowd/head.py
      - src/whymiss/crowd/model.py
      - src/whymiss/crowd/mrf.py
      - src/whymiss/crowd/output.py
      - src/whymiss/crowd/params.py
      - src/whymiss/crowd/patches.py
      - src/whymiss/crowd/propagation.py
      - src/whymiss/crowd/study.py
      - src/whymiss/datasets/__init__.py
      - src/whymiss/datasets/crowds.py

  report:
    cmd: python -m stages.check && python -m stages.report
    params: [tinyimagenet, split, train, gradcam, coco, anchors, detectors, misses, crowd, features, regressor, mrf]
    outs: [results/report.html]
    deps:
      - results/classifier
      - results/gradcam
      - results/stats
      - results/anchors
      - results/misses
      - results/crowd
      - plots/classifier
      - plots/stats
      - plots/anchors
      - plots/misses
      - plots/crowd
      - src/whymiss/report/templates
      - stages/__init__.py
      - stages/common.py
      - stages/report.py
      - src/whymiss/__init__.py
      - src/whymiss/errors.py
      - src/whymiss/files.py
      - src/whymiss/process.py
      - src/whymiss/progress.py
      - src/whymiss/section.py
      - src/whymiss/settings.py
      - src/whymiss/report/__init__.py
      - src/whymiss/report/page.py
