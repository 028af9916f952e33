"""The photo app and the tutorial's slider programs, in real windows under Xvfb.

With GSCHED_SCREENSHOTS naming a folder, what each check saw is saved there.
"""

import os
import shutil
import subprocess
import sys
import time

import numpy as np
import onnx.parser
from PIL import Image, ImageGrab
from support import BUILD, SOURCE, FolderCase

EXAMPLES = SOURCE / "examples"
APP = BUILD / "examples/photo/gsched-photo"
# The picture's quarters.
COLOURS = np.array([[[100, 20, 20], [20, 100, 20]], [[20, 20, 100], [100, 100, 20]]], np.uint8)
PICTURE = COLOURS.repeat(60, 0).repeat(80, 1)
# Places in the app's window: in the middle of each quarter of the view, in a toast, and on the first slider.
QUARTERS = [[(185, 200), (555, 200)], [(185, 490), (555, 490)]]
TOAST = [[(560, 569)]]
OPAQUE_TOAST = (80, 80, 83)  # in newer versions of libadwaita
FIRST_SLIDER = (885, 188)
TROUGH, TROUGH_COLOUR = [[(800, 188)]], (53, 132, 228)

# It inverts the colours, and doubles the size.
MODEL = """<ir_version: 7, opset_import: ["" : 13]>
upscaler (float[1, 3, h, w] x) => (float[1, 3, H, W] y) {
    one = Constant <value = float {1}> ()
    inverted = Sub (one, x)
    four = Concat <axis = 1> (inverted, inverted, inverted, inverted)
    y = DepthToSpace <blocksize = 2> (four)
}"""

DRAG_SOURCE = """
import gi, sys
gi.require_versions({"Gdk": "4.0", "Gtk": "4.0"})
from gi.repository import Gdk, Gio, GLib, Gtk
uris = GLib.Bytes(Gio.File.new_for_path(sys.argv[1]).get_uri().encode() + b"\\r\\n")
window = Gtk.Window(title="Source", decorated=False, default_width=60, default_height=60)
window.add_controller(Gtk.DragSource(content=Gdk.ContentProvider.new_for_bytes("text/uri-list", uris)))
window.present()
GLib.MainLoop().run()
"""


class WindowCase(FolderCase):
    def setUp(self):
        super().setUp()
        self.environment = {
            "GDK_BACKEND": "x11", "GSK_RENDERER": "cairo", "GTK_A11Y": "none", "G_DEBUG": "fatal-criticals", "LANGUAGE": "C",
            "GSETTINGS_BACKEND": "memory", "DBUS_SESSION_BUS_ADDRESS": "disabled:",
            "HOME": str(self.folder), "XDG_DATA_HOME": str(self.folder / "data"), "XDG_CONFIG_HOME": str(self.folder / "config"),
            "XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME", os.path.expanduser("~/.cache")),
        }
        server = self.start("Xvfb", "-displayfd", 1, "-screen", 0, "1040x660x24", "-nolisten", "tcp", "-noreset",
                            "-extension", "GLX", stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        self.environment["DISPLAY"] = ":" + server.stdout.readline().strip()
        self.n_checks = 0
        Image.fromarray(PICTURE).save(self.folder / "picture.png")
        shutil.copy(EXAMPLES / "exposure.comp", self.folder)

    def start(self, *command, **options):
        process = subprocess.Popen([str(word) for word in command], text=True, cwd=self.folder,
                                   env={**os.environ, **self.environment}, **options)
        self.addCleanup(process.communicate)
        self.addCleanup(process.terminate)
        return process

    def xdotool(self, *words):
        return self.call("timeout", 60, "xdotool", *words, **self.environment)

    def find(self, title):
        """The windows of that title, or None if one vanished during the search."""
        search = subprocess.run(["xdotool", "search", "--onlyvisible", "--name", f"^{title}$"], capture_output=True, text=True,
                                env={**os.environ, **self.environment}, check=False)
        return None if "BadWindow" in search.stderr else search.stdout.split()

    def focus(self, title):
        window = self.wait_until(lambda: self.find(title), f"There is no window {title}")[0]
        self.xdotool("windowfocus", "--sync", window)

    def wait_until(self, is_done, complaint):
        deadline = time.monotonic() + 60
        while not (result := is_done()):
            self.assertLess(time.monotonic(), deadline, complaint)
            time.sleep(0.05)
        return result

    def shows(self, expected, places, tolerance):
        screen = ImageGrab.grab(xdisplay=self.environment["DISPLAY"])
        if "GSCHED_SCREENSHOTS" in os.environ:
            screen.save(f"{os.environ['GSCHED_SCREENSHOTS']}/{self._testMethodName}-{self.n_checks}.png")
        seen = np.array([[screen.getpixel(place) for place in row] for row in places])
        return np.abs(seen - expected).max() <= tolerance

    def see(self, expected, places=QUARTERS, tolerance=3):
        self.n_checks += 1
        self.wait_until(lambda: self.shows(expected, places, tolerance), f"The window never showed {expected}")


class Tutorial(WindowCase):
    def test_a_slider_moves_a_shader_in_each_language(self):
        places = [[(200, 100), (440, 100)], [(200, 340), (440, 340)]]
        for command in ([sys.executable, EXAMPLES / "python/slider.py"], ["gjs", "-m", EXAMPLES / "gjs/slider.js"],
                        [BUILD / "examples/slider-vala"]):
            program = self.start(*command, "picture.png")
            self.see(COLOURS, places)
            self.focus("Exposure")
            self.xdotool("key", "Home")
            self.see(COLOURS * 2 ** (-3 / 2.2), places)
            program.terminate()
            self.see(0, places)


class Export(FolderCase):
    def test_a_picture_goes_through_a_shader_and_a_model(self):
        Image.fromarray(COLOURS).save(self.folder / "picture.png")
        onnx.save(onnx.parser.parse_model(MODEL), self.folder / "model.onnx")
        done = self.call(BUILD / "examples/export-vala", "picture.png", "result.png", EXAMPLES / "exposure.comp", "stops=2.2",
                         "model.onnx")
        self.assertEqual(done.stdout.split()[-1], "100%")
        result = np.asarray(Image.open(self.folder / "result.png"))
        np.testing.assert_allclose(result[..., :3], 255 - 2 * COLOURS.repeat(2, 0).repeat(2, 1), atol=1)

    def test_javascript_awaits_a_texture(self):
        program = """const {GLib, Gsched, GschedGtk} = imports.gi, loop = new GLib.MainLoop(null, false);
            GschedGtk.texture_from_buffer_async(Gsched.Context.new().zeros([2, 3, 4], 'u8'))
                .then(texture => print(texture.width, texture.height)).finally(() => loop.quit());
            loop.run();"""
        self.assertEqual(self.call("gjs", "-c", program).stdout, "3 2\n")


class Photo(WindowCase):
    def answer(self, title, name):
        """Fills in a file dialog, and agrees to replace a file. The dialog takes a name only after a moment."""
        self.focus(title)
        # A key that comes after the dialog has closed goes to what is under the pointer, so that must be nothing.
        self.xdotool("mousemove", 0, 650, "key", "ctrl+a" if title == "Export" else "ctrl+l", "type", "--delay=1", f"~/%{name}")
        # No file starts with "%", so the dialog has completed nothing. That would have raced with the typing.
        self.xdotool("key", "--delay=1", *["Left"] * len(name), "BackSpace")

        def try_to_accept():
            self.xdotool("key", "Return", "sleep", 0.1)
            return self.find(title) == []

        self.wait_until(try_to_accept, "The dialog never took the name")

    def export(self, title, name):
        self.focus(title)
        self.xdotool("key", "ctrl+e")
        self.answer("Export", name)
        self.wait_until((self.folder / name).exists, "Nothing was exported")
        # It closes only when the file is whole.
        self.focus(title)
        self.xdotool("key", "ctrl+w")
        self.assertEqual(self.app.wait(60), 0)
        return np.asarray(Image.open(self.folder / name).convert("RGB"))

    def see_toast_over(self, colour):
        self.wait_until(lambda: self.shows(0.3 * colour, TOAST, 3) or self.shows(OPAQUE_TOAST, TOAST, 3), "There is no toast")

    def try_to_drop(self):
        """A drop is lost if it comes before the two programs have agreed on it."""
        self.xdotool("mousemove", 10, 10, "mousedown", 1)
        for place in range(20, 220, 40):
            self.xdotool("mousemove", place, place, "sleep", 0.05)
        self.xdotool("mouseup", 1, "sleep", 0.3)
        return self.shows(COLOURS, QUARTERS, 3)

    def test_a_turned_photo_is_adjusted_compared_zoomed_and_exported(self):
        exif = Image.Exif()
        exif[0x112] = 6
        Image.fromarray(np.rot90(PICTURE)).save(self.folder / "turned.jpg", exif=exif, quality=100, subsampling=0)
        self.app = self.start(APP, "--filter", "exposure.comp", "turned.jpg")
        brighter = COLOURS * 2 ** (1 / 2.2)
        self.see(TROUGH_COLOUR, TROUGH)
        self.see(COLOURS)
        self.focus("turned.jpg")

        self.xdotool("mousemove", *FIRST_SLIDER, "click", 1)
        for key, colours in (("End", brighter), ("ctrl+b", COLOURS), ("ctrl+b", brighter), ("ctrl+r", COLOURS)):
            self.xdotool("key", key)
            self.see(colours)

        self.xdotool("mousemove", *QUARTERS[0][0], "click", "--repeat", 6, "--delay", 1, 4)
        self.see(COLOURS[0, 0])
        self.xdotool("mousemove", 700, 300, "mousedown", 1, "mousemove", 690, 300, "mousemove", 10, 300, "mouseup", 1)
        self.see(COLOURS[0, 1], [[(700, 300)]])
        self.xdotool("key", "ctrl+0", "mousemove", *FIRST_SLIDER, "click", 1, "key", "End")
        self.see(brighter)

        original = (self.folder / "turned.jpg").read_bytes()
        (self.folder / "link.jpg").symlink_to("turned.jpg")
        self.xdotool("key", "ctrl+e")
        self.answer("Export", "link.jpg")
        self.see_toast_over(brighter[1, 1])
        np.testing.assert_allclose(self.export("turned.jpg", "copy.png"), PICTURE * 2 ** (1 / 2.2), atol=4)
        self.assertEqual((self.folder / "turned.jpg").read_bytes(), original)

    def test_a_shader_is_reloaded_and_survives_a_mistake(self):
        shader = self.folder / "exposure.comp"
        source = shader.read_text()
        self.start(APP, "--filter", shader, "picture.png")
        self.see(TROUGH_COLOUR, TROUGH)
        shader.write_text(source.replace("(photo, here)", "(photo, here).bgra"))
        self.see(COLOURS[..., ::-1])
        shader.write_text(source.replace("exp2", "<mistake>"))
        self.see_toast_over(COLOURS[1, 1, ::-1])
        self.see(COLOURS[..., ::-1])
        shader.write_text(source)
        self.see(COLOURS)
        self.see(COLOURS[1, 1], TOAST)

    def test_a_filter_that_does_not_load_leaves_the_original_and_a_toast_until_it_is_saved(self):
        self.start(APP, "--filter", "missing.comp", "picture.png")
        self.see(COLOURS)
        self.see_toast_over(COLOURS[1, 1])
        source = (self.folder / "exposure.comp").read_text()
        (self.folder / "missing.comp").write_text(source.replace("(photo, here)", "(photo, here).bgra"))
        self.see(COLOURS[..., ::-1])
        self.see(COLOURS[1, 1, ::-1], TOAST)

    def test_a_dropped_picture_goes_through_an_opened_model(self):
        onnx.save(onnx.parser.parse_model(MODEL), self.folder / "model.onnx")
        (self.folder / "broken.png").write_text("No picture")
        self.app = self.start(APP, "--filter", "exposure.comp")
        self.focus("Photo Filters")
        self.xdotool("key", "ctrl+o")
        self.answer("Open a Picture", "broken.png")
        self.see_toast_over(250)

        source = self.start(sys.executable, "-c", DRAG_SOURCE, "picture.png")
        self.focus("Source")
        self.wait_until(self.try_to_drop, "The dropped picture was never shown")
        source.terminate()

        self.focus("picture.png")
        self.xdotool("key", "ctrl+shift+o")
        self.answer("Add a Filter", "model.onnx")
        self.see(255 - COLOURS)
        copy = self.export("picture.png", "large.jpg")
        self.assertEqual(copy.shape, (240, 320, 3))
        np.testing.assert_allclose(copy[60::120, 80::160], 255 - COLOURS, atol=3)

    def test_its_desktop_file_is_valid(self):
        self.assertEqual(self.call("desktop-file-validate", EXAMPLES / "photo/org.gsched.Photo.desktop").stdout, "")
