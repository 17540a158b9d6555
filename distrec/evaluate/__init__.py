"""Detections against labelled truth.

Reading truth and pairing it with detections stand alone, for whatever else learns from labels::

    truth = read_truth("set/truth.json")                 # evaluate.truth
    labels = truth.labels(scene_name)                    # None if the file does not have that scene
    detections = Detections(findings, catalogue, SCORE_FLOOR, scene=scene_name)
    for instance, label in zip(detections, pair(detections, labels, truth.rule)):    # evaluate.pairing
        ...  # label is None: a false alarm; label.ignore: neither right nor wrong; else a hit

At `SCORE_FLOOR`, `instance.index` is the row in `findings`. A `Label` has the true `transform` if the file gives it,
and `truth.scale` is the file's scale range. `metrics.evaluate` sums the pairs of a whole run.
"""
