"""tools/check-includes.py notices each way in which an include can point the wrong way."""

import sys

from support import SOURCE, FolderCase


class Layers(FolderCase):
    def check(self, files, status):
        for name, text in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(text)
        return self.call(sys.executable, SOURCE / "tools/check-includes.py", self.folder, status=status).stdout

    def test_includes_that_point_down_pass(self):
        self.assertEqual(self.check({"run/memory/a.c": '#include "run/job/b.h"', "run/job/b.h": "#include <glib.h>"}, 0), "")

    def test_an_include_that_points_up_fails_however_it_is_spelled(self):
        for include in ('"run/memory/a.h"', '"a.h"', "<../memory/a.h>"):
            self.assertIn("run/job/ may not know run/memory/",
                          self.check({"run/memory/a.h": "", "run/job/b.c": f"#include {include}"}, 1))

    def test_the_planner_knows_no_device(self):
        self.assertIn("plan/ may not know device/", self.check({"device/a.h": "", "plan/b.c": '#include "device/a.h"'}, 1))

    def test_a_circle_within_a_layer_fails(self):
        files = {"plan/a.h": "", "plan/b.h": "", "plan/a.c": '#include "plan/b.h"', "plan/b.c": '#include "plan/a.h"'}
        self.assertIn("circle", self.check(files, 1))
