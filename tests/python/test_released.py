"""The interface of earlier releases is all still there, and what is new says since when."""

import re
import shlex
import shutil
import sys
from xml.etree import ElementTree

import gi
from released_support import RELEASED, UNRELEASED, list_pinned, read_lines
from support import BUILD, SOURCE, FolderCase

gi.require_version("Gsched", "1")
from gi.repository import Gsched  # noqa: E402

FUNCTIONS = {"constructor", "function", "method"}
VERSIONED = FUNCTIONS | {"bitfield", "callback", "class", "constant", "enumeration", "function-macro", "interface", "property",
                         "record", "signal"}


def list_gir(parent=None, prefix=""):
    """Gives the kind, the name as interface.txt has it, and the element of each item whose comment can have a "Since:"."""
    if parent is None:
        parent = ElementTree.parse(BUILD / "introspection/Gsched-1.gir").find("{*}namespace")
    for element in parent:
        kind = element.tag.split("}")[1]
        is_class_struct = any(key.endswith("is-gtype-struct-for") for key in element.attrib)
        if kind in VERSIONED and not is_class_struct:
            yield kind, prefix + element.get("name"), element
            yield from list_gir(element, f"{prefix}{element.get('name')}.")


def is_kept(line, built):
    """Whether a released line is there, where an argument of Python or Vala may since have gained a default."""
    if line in built:
        return True
    if re.fullmatch(r"python \S+ (argument \d+|keyword): \w+", line):
        return any(other.startswith(line + "=") for other in built)
    pattern = r"( = [^,)]+)?".join(map(re.escape, re.split(r"(?=[,)])", line)))
    return line.startswith("vala ") and any(re.fullmatch(pattern, other) for other in built)


def find_breaks(released, built):
    """The released lines that are gone, and the new arguments that released callers would have to give."""
    needed = (re.fullmatch(r"(python \S+) (argument \d+|keyword): \w+", line) for line in built - released)
    return sorted([f"Gone: {line}" for line in released if not is_kept(line, built)] +
                  [f"Needs a default: {match[0]}" for match in needed if match and match[1] in released])


class Versions(FolderCase):
    def compile(self, program, *defines, status=0):
        """Gives the compiler's messages."""
        (self.folder / "program.c").write_text("#include <gsched.h>\n" + program)
        folders = [SOURCE / "libgsched/api", SOURCE / "libgsched/base", SOURCE / "libgsched/filter", BUILD / "libgsched"]
        gio = shlex.split(self.call("pkg-config", "--cflags", "gio-2.0").stdout)
        return self.call("cc", "-fsyntax-only", "-Wall", "-Wundef", *gio, *(f"-I{folder}" for folder in folders),
                         *(f"-DGSCHED_VERSION_{define}" for define in defines), "program.c", status=status, LC_ALL="C").stderr

    def test_what_is_new_says_since_when(self):
        released = set(re.findall(r"^([\w-]+) ([\w.-]+)", (RELEASED / "interface.txt").read_text(), re.MULTILINE))
        version = f"{Gsched.MAJOR_VERSION}.{Gsched.MINOR_VERSION}"
        unmarked = [f"{kind} {name}" for kind, name, element in list_gir()
                    if (kind, name) not in released and element.get("version") != version]
        self.assertEqual(unmarked, [], f'The comments of these need "Since: {version}"')

    def test_a_program_for_0_1_is_warned_of_each_later_function(self):
        since = {element.get("{http://www.gtk.org/introspection/c/1.0}identifier"): element.get("version")
                 for kind, _, element in list_gir() if kind in FUNCTIONS}
        since["gsched_example"] = "0.2"
        program = f"GSCHED_AVAILABLE_IN_0_2 void gsched_example (void);\nvoid *functions[] = {{ {', '.join(since)} }};\n"

        messages = self.compile(program, "MAX_ALLOWED=GSCHED_VERSION_0_1")
        self.assertEqual(dict(re.findall(r"'(\w+)' is deprecated: Not available before ([\d.]+)", messages)),
                         {name: version for name, version in since.items() if version is not None},
                         'The GSCHED_AVAILABLE_IN macro of a function must agree with its "Since:"')
        self.assertEqual(self.compile(program), "")
        self.assertEqual(self.compile(program, "MIN_REQUIRED=GSCHED_VERSION_0_1"), "")

    def test_versions_that_cannot_be_met_are_refused(self):
        self.assertIn("must be a release from 0.1", self.compile("", "MIN_REQUIRED=GSCHED_VERSION_99_0", status=1))
        self.assertIn("must not be below",
                      self.compile("", "MIN_REQUIRED=GSCHED_VERSION_0_2", "MAX_ALLOWED=GSCHED_VERSION_0_1", status=1))


class Released(FolderCase):
    def test_the_interface_is_the_listed_one(self):
        released, added = read_lines(RELEASED / "interface.txt"), read_lines(SOURCE / "tests/unreleased-interface.txt")
        built = set(self.call(sys.executable, SOURCE / "tools/list-interface.py", BUILD).stdout.splitlines())
        self.assertEqual(find_breaks(released, built), [], "Programs of a release would break")
        self.assertEqual(sorted(built - released - added), [], "Add these to tests/unreleased-interface.txt")
        self.assertEqual(sorted(added - built), [], "Take these out of tests/unreleased-interface.txt")

    def test_only_additions_that_callers_may_ignore_are_no_breaks(self):
        call, method = "python f argument 0: x", "vala A: void f (int x, int y = 1)"
        released = {"python f", call, method}
        for gone, new in ((None, "python f argument 1: y=None"), (None, "python f keyword: y=1"), (None, "python g argument 0: x"),
                          (call, call + "=0"), (method, "vala A: void f (int x = 0, int y = 1)")):
            self.assertEqual(find_breaks(released, released - {gone} | {new}), [], new)
        for gone, new in ((None, "python f argument 1: y"), (None, "python f keyword: y"), (call, "python f argument 0: xs=0"),
                          (call, "python f argument 1: x=0"), (method, "vala A: void f (int x, int y = 2)"),
                          (method, "vala A: void f (int x, int y)"), (method, "vala A: void f (int x, int y = 1, int z = 0)")):
            self.assertEqual(len(find_breaks(released, released - {gone} | {new})), 1, new)

    def test_properties_keep_their_defaults(self):
        context = Gsched.Context.new()
        self.assertEqual(context.get_properties("low-power", "memory-limit", "n-workers"), (False, 2**53 - 1, 0))
        scheduler = Gsched.Scheduler.new(context)
        self.assertEqual((scheduler.get_blocks(), scheduler.props.max_pending), (True, 4096))

    def test_each_object_tells_its_context(self):
        context, graph = Gsched.Context.new(), Gsched.Graph.new()
        graph.add_fill(graph.add_output("y", "f32", ["4"]), 1, None)
        plan = context.compile(graph, None, None)
        for part in (plan, plan.submit(), Gsched.Buffer.new(context, "f32", [4]), Gsched.Scheduler.new(context)):
            self.assertIs(part.get_context(), context)
            self.assertIs(part.props.context, context)


def list_commands(path):
    """Gives the arguments of each line, and a text that it prints."""
    lines = (line.partition(" # ") for line in path.read_text().splitlines() if not line.startswith("#"))
    return [(shlex.split(command), printed) for command, _, printed in lines]


class Commands(FolderCase):
    def test_each_pinned_command_works(self):
        for path in list_pinned("commands.txt"):
            folder = shutil.copytree(path.parent, self.folder / path.parent.name)
            for words, printed in list_commands(path):
                self.assertIn(printed, self.inspect(*words, cwd=folder).stdout.replace('" : ', '": '), words)

    def test_each_flag_is_in_a_pinned_command(self):
        lines = read_lines(RELEASED / "interface.txt") | read_lines(SOURCE / "tests/unreleased-interface.txt")
        used = {f"flag gsched-inspect {words[0]} {word.split('=')[0]}"
                for path in list_pinned("commands.txt") for words, _ in list_commands(path) for word in words}
        self.assertEqual(sorted(line for line in lines - used if line.startswith("flag ")), [],
                         f"Use these in {UNRELEASED / 'commands.txt'}")
