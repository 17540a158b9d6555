"""What the formats with files per scene have in common."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from distrec.export.destination import OutputFolder
from distrec.export.names import Stems
from distrec.export.pictures import Originals, copy_suffix
from distrec.export.selection import Selection
from distrec.export.tables import csv_writer, scene_row
from distrec.export.threads import Submit, picture_threads
from distrec.inputs.scenes.refs import SceneRef
from distrec.results import table
from distrec.results.detections import Detections
from distrec.store.layout import DETECTIONS_TABLE, SCENES_TABLE


@dataclass(frozen=True)
class SceneFiles:
    """A scene that is done, and the means to write its files."""

    ref: SceneRef
    detections: Detections
    stem: str
    originals: Originals
    _out: OutputFolder
    _submit: Submit

    @property
    def picture_name(self) -> str:
        return self.stem + copy_suffix(self.ref)

    def in_thread(self, task: Callable[[], object]) -> None:
        """Run a task that decodes or encodes pictures of this scene."""
        self._submit(self.detections, task)

    def copy_picture(self, folder: str = "") -> str:
        """Put the scene's picture in the export, and return its relative name."""
        name = folder + self.picture_name
        self.in_thread(partial(self.originals.copy, self.ref, self._out.file(name)))
        return name


def write_per_scene(selection: Selection, out: OutputFolder, write: Callable[[SceneFiles], None]) -> None:
    """Call `write` for each scene that is done, and add the two tables that say what each file holds."""
    stems, originals, run = Stems(), Originals(), selection.run
    timed, time_columns = run.timed, run.time_columns
    with (
        csv_writer(out.file(SCENES_TABLE), [*table.SCENE_COLUMNS, "stem", *time_columns], selection) as scene_rows,
        csv_writer(
            out.file(DETECTIONS_TABLE), table.columns(run.units, run.catalogue) + time_columns, selection
        ) as instance_rows,
        picture_threads() as submit,
    ):
        for scene in selection:
            out.protect(scene.ref.url)
            stem = stems.for_scene(scene.ref)  # for a failed scene too, so that mending it renames no other
            scene_rows.writerows(timed(scene.ref, [[*scene_row(scene), table.as_text(stem)]]))
            if scene.detections is not None:
                instance_rows.writerows(timed(scene.ref, table.rows(scene.detections, run.units)))
                write(SceneFiles(scene.ref, scene.detections, stem, originals, out, submit))
