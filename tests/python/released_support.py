"""Where the tests of earlier releases find what those left. tools/pin-release makes each release's folder."""

from support import SOURCE

RELEASED = SOURCE / "tests/released"
UNRELEASED = SOURCE / "tests/unreleased"
RELEASES = sorted(path for path in RELEASED.iterdir() if path.is_dir())


def list_pinned(pattern):
    """The files of every release that match, and those that the next one will take in."""
    return [path for folder in (RELEASED, UNRELEASED) for path in sorted(folder.rglob(pattern))]


def pinned(name):
    (path,) = list_pinned(f"files/{name}")
    return path


def read_lines(path):
    return set(path.read_text().splitlines())
