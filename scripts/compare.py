"""Compare distrec with a peer on labelled sets: F1 and CPU time per scene.

distrec runs through its command line with its defaults and one thread. Its time is the CPU that one more scene adds to
a whole run: decoding, Dask and Zarr count, while start-up and indexing do not. The peer is tuned for the set, is given
the threshold that suits it best, and is timed without decoding. Both are scored by the same rule.
"""

import argparse
import json
import math
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
from environments import ROOT, peers_python

from distrec.core.errors import DistrecError
from distrec.core.findings import APPEARANCE_CUE, Catalogue, Findings
from distrec.core.threads import ONE_THREAD_EACH
from distrec.evaluate.metrics import evaluate
from distrec.evaluate.pairing import pair
from distrec.evaluate.truth import Truth, read_truth
from distrec.results.detections import Detections
from distrec.store.reader import Run, open_run

DISTREC = (sys.executable, "-m", "distrec")
TIMED_SCENES = (24, 180)  # extra scenes, at least; the larger number is used only if the smaller is too quick
TIMED_SECONDS = 4.0  # that is, under this much CPU; start-up varies by tenths of a second
ROW = "{:18}{:>7}{:>9}{:>9}{:>10}   {:9}{:>9}{:>10}{:>10}"
HEADINGS = ("set", "scenes", "objects", "F1", "CPU ms", "peer", "best F1", "CPU ms", "speed-up")


class Recipe(NamedTuple):
    """A generated set, and the peer's settings for it."""

    models: str
    styles: str
    peer: str


GENERATED = {
    "jigsaw": Recipe("jigsaw", "plain,textured", "linemod --per-cell 20 --weak 15 --edge 12"),
    "backlit": Recipe("jigsaw", "backlit", "linemod --threshold 52"),
    "heap": Recipe("jigsaw", "heap", "linemod --per-cell 20 --weak 15 --edge 12 --threshold 55"),
    "parts": Recipe("parts", "tray", "linemod"),
    "blobs-60": Recipe("blobs:60", "textured", "linemod --step 5"),
    "cards-60": Recipe("cards:60", "covers", "sift"),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/benchmark", description=__doc__)
    kinds = f"a folder with models/, scenes/ and truth.json, or one of {', '.join(GENERATED)} (default: all of these)"
    parser.add_argument("sets", nargs="*", metavar="SET", default=list(GENERATED), help=kinds)
    parser.add_argument("--scenes", type=int, default=10, metavar="N", help="in a generated set (default: 10)")
    parser.add_argument("--seed", type=int, default=1, metavar="N", help="of the generated sets (default: 1)")
    parser.add_argument("--no-scale", action="store_true", help="do not tell distrec the range of scales")
    parser.add_argument("--peer", metavar="'NAME OPTIONS'", help="linemod or sift, with its options, or none")
    parser.add_argument("--peers-python", metavar="PATH", help="has opencv-contrib and numba (default: .venv-peers)")
    options = parser.parse_args()
    for name in options.sets:
        if name not in GENERATED and not Path(name, "truth.json").is_file():
            parser.error(f"{name} has no truth.json, and is none of {', '.join(GENERATED)}")
    peer = (options.peer or "").partition(" ")[0]
    if peer not in ("", "linemod", "sift", "none"):
        parser.error(f"--peer must start with linemod, sift or none, not {peer!r}")
    if peer != "none":
        options.peers_python = options.peers_python or peers_python()
    print(ROW.format(*HEADINGS), flush=True)
    for name in options.sets:
        with tempfile.TemporaryDirectory() as scratch:
            print(ROW.format(Path(name).name, *compare(name, Path(scratch), options)).rstrip(), flush=True)


def compare(name: str, scratch: Path, options: argparse.Namespace) -> list[object]:
    """Return the cells of one set's row."""
    folder, peer = Path(name), options.peer
    if recipe := GENERATED.get(name):
        folder, peer = scratch / "set", peer or recipe.peer
        amount = ("--scenes", options.scenes, "--seed", options.seed)
        call(*DISTREC, "synth", f"generated:{recipe.models}", "--style", recipe.styles, *amount, "-o", folder)
    truth = read_truth(folder / "truth.json")
    scale = ("--scale", "{}:{}".format(*truth.scale)) if truth.scale and not options.no_scale else ()
    command = (*DISTREC, "run", "--workers", 1, *scale, folder / "models")
    call(*command, folder / "scenes", "-o", scratch / "run")  # also compiles and indexes, for the timed runs
    run = open_run(scratch / "run")
    figures, ms = evaluate(run, truth).overall, ms_per_scene(command, run, scratch)
    cells: list[object] = [len(run), figures.labelled, f"{figures.f1 or 0:.3f}", f"{ms:.1f}"]
    if peer == "none":
        return [*cells, *[""] * 4]
    printed = sum(bool(entry.cues & APPEARANCE_CUE) for entry in run.catalogue) > len(run.catalogue) / 2
    peer, *settings = shlex.split(peer or ("sift" if printed else "linemod"))
    job = write_job(folder, run, truth, scratch / "job.json")
    answer = json.loads(call(options.peers_python, ROOT / "scripts" / "peers" / f"{peer}.py", job, *settings)[1])
    peer_f1, peer_ms = best_f1(answer["found"], run, truth), answer["ms_per_scene"]
    return [*cells, peer, f"{peer_f1:.3f}", f"{peer_ms:.1f}", f"{peer_ms / ms:.1f}x"]


def call(*command: object) -> tuple[float, str]:
    """Run a command; return its CPU seconds and its output."""
    words, before = list(map(str, command)), os.times()
    done = subprocess.run(words, capture_output=True, text=True, env=os.environ | ONE_THREAD_EACH)
    if done.returncode:
        raise DistrecError(f"{shlex.join(words)} failed:\n{done.stderr.strip()}")
    after = os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system, done.stdout


def ms_per_scene(command: tuple[object, ...], run: Run, scratch: Path) -> float:
    """Time a run of the scenes, and one of several more copies of them; the difference is free of start-up."""
    scenes, folder = [Path(entry.ref.url) for entry in run.entries()], scratch / "timed"

    def seconds(copies: int) -> float:
        shutil.rmtree(folder, ignore_errors=True)
        (folder / "scenes").mkdir(parents=True)
        for number, scene in enumerate(scenes * copies):
            # Trailing bytes make the copies differ, so that none is answered from another's results.
            (folder / "scenes" / f"{number}{scene.suffix}").write_bytes(scene.read_bytes() + bytes(number))
        return call(*command, folder / "scenes", "-o", folder / "run")[0]

    once = seconds(1)
    for extra in sorted({math.ceil(wanted / len(scenes)) for wanted in TIMED_SCENES}):
        if (added := seconds(1 + extra) - once) >= TIMED_SECONDS:
            break
    return 1000 * added / (extra * len(scenes))


def write_job(folder: Path, run: Run, truth: Truth, path: Path) -> Path:
    """Describe a set for a peer, with the views in the order of the run's catalogue."""
    files = {
        entry.name if entry.is_dir() else entry.stem: sorted(entry.iterdir()) if entry.is_dir() else [entry]
        for entry in (folder / "models").iterdir()
    }
    if not truth.scale or not files.keys() >= set(run.model_names):
        raise DistrecError(f"{folder}: a peer needs info.scale in truth.json, and a file or subfolder for each model")
    job = {
        "views": [str(files[entry.model][entry.view]) for entry in run.catalogue],
        "models": [entry.model for entry in run.catalogue],
        "scenes": [entry.ref.url for entry in run.entries()],
        "scale": truth.scale,
    }
    path.write_text(json.dumps(job))
    return path


def best_f1(found: list[list[list]], run: Run, truth: Truth) -> float:
    """A peer's F1 at its best threshold, from each scene's rows of view, score and transform."""
    verdicts, labelled = [], 0
    for record, rows in zip(run, found, strict=True):
        labels = truth.labels(record.ref.name)
        if labels is None or record.findings is None:
            continue
        labelled += sum(not label.ignore for label in labels)
        rows = sorted(rows, key=lambda row: -row[1])
        paired = pair(as_detections(rows, record.findings, run.catalogue), labels, truth.rule)
        scored = zip(rows, paired, strict=True)
        verdicts += [(row[1], label is not None) for row, label in scored if not (label and label.ignore)]
    right = np.cumsum([hit for _, hit in sorted(verdicts, reverse=True)])
    return float((2 * right / (np.arange(1, len(right) + 1) + labelled)).max(initial=0))


def as_detections(rows: list[list], ours: Findings, catalogue: Catalogue) -> Detections:
    """A peer's rows in distrec's form, all kept and none lying on another; `ours` gives the scene's size."""
    ones, no_pairs = np.ones(len(rows), np.float32), np.empty((0, 2), np.int32)
    findings = ours._replace(
        entry=np.array([row[0] for row in rows], np.int32),
        pose=np.reshape([row[2] for row in rows], (-1, 3, 3)),
        score=ones,
        coverage=ones,
        fit_error=ones,
        cues=ones.astype(np.uint8),
        above=no_pairs,
        cover_rings=no_pairs,
    )
    return Detections(findings, catalogue)


if __name__ == "__main__":
    try:
        main()
    except DistrecError as error:
        sys.exit(str(error))
