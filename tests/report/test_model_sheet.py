from PIL import Image

from distrec.core.settings import Search
from distrec.inputs.models.folder import load_models
from distrec.library.describe import describe
from distrec.report.model_sheet import table_rows
from distrec.synth.shapes import pictures


def test_views_have_the_numbers_that_the_tables_give_them(tmp_path):
    (tmp_path / "piece").mkdir()
    for name, picture in pictures("jigsaw", 2).items():
        Image.fromarray(picture).save(tmp_path / "piece" / f"{name}.png")
    models = load_models(tmp_path)
    catalogue = describe(models, Search()).catalogue
    assert [entry.view for entry in catalogue] == [0, 1]
    assert [row[0] for row in table_rows(models, catalogue)] == ["piece (view 0)", "piece (view 1)"]
