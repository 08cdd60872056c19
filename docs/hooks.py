"""Bring the files outside docs/ that the manual links to into the site, under repository/.

Pages link to them as they lie in the repository, so the Markdown can be read there too.
"""

import posixpath
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files, InclusionLevel
from mkdocs.structure.pages import Page

ROOT = Path(__file__).parent.parent
OUTSIDE = "repository/"
LINK = re.compile(r"(?<=\]\()(?!\w+:)[^)#\s]+")  # a relative target, without its anchor


def on_files(files: Files, config: MkDocsConfig) -> Files:
    pages = list(files.documentation_pages())
    for page in pages:
        for target in LINK.findall(page.content_string):
            path = _resolved(target, page)
            # MkDocs reports a link to a file that does not exist.
            if (ROOT / path).is_file() and not files.get_file_from_path(_uri(path)):
                files.append(file := _site_file(path, config))
                if path.endswith(".md"):
                    pages.append(file)
    return files


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    folder = posixpath.dirname(page.file.src_uri) or "."
    return LINK.sub(
        lambda link: posixpath.relpath(_uri(_resolved(link[0], page.file)), folder), markdown
    )


def _resolved(target: str, page: File) -> str:
    """The path in the repository to which a link on this page leads."""
    uri = page.src_uri
    own = uri.removeprefix(OUTSIDE) if uri.startswith(OUTSIDE) else f"docs/{uri}"
    return posixpath.normpath(posixpath.join(posixpath.dirname(own), target))


def _uri(path: str) -> str:
    """The name under which MkDocs knows a file of the repository."""
    if path.startswith("docs/"):
        return path.removeprefix("docs/")
    return OUTSIDE + path + ".md" * path.endswith(".py")


def _site_file(path: str, config: MkDocsConfig) -> File:
    """Python becomes a page, since a browser would only download it."""
    content = (ROOT / path).read_bytes()
    if path.endswith(".py"):
        content = b"# `%s`\n\n````python\n%s````\n" % (path.encode(), content)
    return File.generated(config, _uri(path), content=content, inclusion=InclusionLevel.NOT_IN_NAV)
