"""What gets installed, and what the library exports."""

import re
import shlex

from support import BUILD, SOURCE, FolderCase

PROGRAM = (SOURCE / "docs/guide.md").read_text().split("```")[1].removeprefix("c")


class Packaging(FolderCase):
    def test_the_library_exports_its_headers_and_nothing_else(self):
        headers = [path for path in (SOURCE / "libgsched").glob("*.h") if "private" not in path.name]
        text = "".join(path.read_text() for path in [*headers, BUILD / "libgsched/gsched-enum-types.h"])
        symbols = self.call("nm", "-D", "--defined-only", "--format=just-symbols", BUILD / "libgsched/libgsched-1.so")
        self.assertEqual(set(symbols.stdout.split()), set(re.findall(r"\b(gsched_\w+) \(", text)))

    def test_the_guides_program_builds_against_the_installed_files(self):
        self.call("meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", self.folder / "root")
        description = next(self.folder.rglob("gsched-1.pc"))
        description.write_text(description.read_text().replace("prefix=/", "prefix=root/"))
        flags = self.call("pkg-config", "--cflags", "--libs", "gsched-1", PKG_CONFIG_PATH=str(description.parent))
        (self.folder / "program.c").write_text(PROGRAM)
        self.call("cc", "-Wall", "-Werror", "program.c", "-o", "program", *shlex.split(flags.stdout))
        self.assertEqual(self.call("./program", LD_LIBRARY_PATH=str(description.parents[1])).stdout, "10\n")
        for name in ("Gsched-1.typelib", "Gsched-1.gir", "gsched-1.vapi", "gsched-inspect", "glow.json"):
            self.assertTrue(any(self.folder.rglob(name)), name)
