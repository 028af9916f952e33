"""The photo app, in a real window under Xvfb."""

import os
import subprocess
import time

import numpy as np
from PIL import Image, ImageGrab
from support import BUILD, EXAMPLES, FolderCase

GLOW = EXAMPLES / "glow/glow.json"


def sample(image):
    """The colours of a picture, coarsely, so that its scale does not matter."""
    return np.asarray(image.convert("RGB").resize((8, 6), Image.BOX), float)


class Photo(FolderCase):
    def start(self, *command, **options):
        process = subprocess.Popen([str(word) for word in command], text=True, **options)
        self.addCleanup(process.communicate)
        self.addCleanup(process.terminate)
        return process

    def filtered(self, *settings):
        self.inspect("run", GLOW, "-i", "photo=picture.png", "-o", "result=expected.png", *settings)
        return sample(Image.open(self.folder / "expected.png"))

    def wait_until_shown(self, expected):
        deadline = time.monotonic() + 60
        while True:
            screen = ImageGrab.grab(xdisplay=self.display)
            # Below the title and left of the sliders, the picture is all that is dark.
            area = screen.crop((0, 52, 700, 560))
            box = Image.fromarray(np.asarray(area).min(2) < 150).getbbox()
            if box and np.abs(sample(area.crop(box)) - expected).mean() < 3:
                return screen
            self.assertLess(time.monotonic(), deadline, "The window never showed the filtered picture")
            time.sleep(0.2)

    def test_the_picture_follows_the_sliders(self):
        self.inspect("run", EXAMPLES / "picture/picture.json", "--dim", "w=640", "--dim", "h=480", "-o", "picture=picture.png")
        first, second = self.filtered(), self.filtered("--set", "glow=2", "--set", "threshold=0")
        self.assertGreater(np.abs(first - second).mean(), 20)

        server = self.start("Xvfb", "-displayfd", 1, "-screen", 0, "960x560x24", "-nolisten", "tcp", stdout=subprocess.PIPE)
        self.display = ":" + server.stdout.readline().strip()
        app = self.start(BUILD / "examples/gsched-photo", "--filter", GLOW, self.folder / "picture.png", stderr=subprocess.PIPE,
                         env={**os.environ, "DISPLAY": self.display, "GDK_BACKEND": "x11", "GSK_RENDERER": "cairo",
                              "GTK_A11Y": "none", "G_DEBUG": "fatal-criticals", "GSETTINGS_BACKEND": "memory"})
        screen = self.wait_until_shown(first)
        if "GSCHED_SCREENSHOT" in os.environ:
            screen.save(os.environ["GSCHED_SCREENSHOT"])

        keys = ["Right"] * 30 + ["Tab", "Tab"] + ["Left"] * 15
        self.call("xdotool", "search", "--name", "^Glow$", "windowfocus", "--sync", "key", "--delay=5", *keys,
                  DISPLAY=self.display)
        self.wait_until_shown(second)
        self.call("xdotool", "key", "ctrl+w", DISPLAY=self.display)
        self.assertEqual(app.wait(60), 0, app.stderr.read())
