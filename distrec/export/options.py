"""What an export can be asked for. The command line reads this file, so it imports nothing heavy."""

from enum import StrEnum

VALIDATION_SHARE = 0.2  # of the scenes of a YOLO data set


class Format(StrEnum):
    coco = "coco"
    coco_results = "coco-results"
    yolo = "yolo"
    yolo_obb = "yolo-obb"
    yolo_boxes = "yolo-boxes"
    labelme = "labelme"
    labels = "labels"
    cutouts = "cutouts"
    csv = "csv"
    parquet = "parquet"
    scenes = "scenes"
    counts = "counts"


class Masks(StrEnum):
    visible = "visible"
    whole = "whole"
