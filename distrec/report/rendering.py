"""Filling in a page's template. All pages share the styles and the viewer in this package's templates."""

from typing import Any

import jinja2

from distrec.export.destination import OutputFolder
from distrec.version import __version__

PAGE = "index.html"


def write_page(folder: OutputFolder, template: str, package: str = __package__, **values: Any) -> None:
    """Write the folder's page from a template of `package`. Every value is escaped."""
    loader = jinja2.ChoiceLoader([jinja2.PackageLoader(package), jinja2.PackageLoader(__package__)])
    templates = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
    templates.filters["count"] = "{:,}".format
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    page = templates.get_template(template).render(version=__version__, **values)
    folder.file(PAGE).write_text(page, encoding="utf-8", errors="replace")
