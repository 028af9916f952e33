/* Reads the command line, and turns the result into an exit status.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "inspect.h"

#include <errno.h>
#include <glib-unix.h>
#include <locale.h>
#include <stdio.h>

#include "base/gsched-suggest.h"

enum
{
  EXIT_USAGE = 2,
  EXIT_INTERRUPTED = 128 + SIGINT
};

typedef enum
{
  DEVICES = 1 << 0,
  KERNEL = 1 << 1,
  OPS = 1 << 2,
  PLAN = 1 << 3,
  RUN = 1 << 4,
  PACK = 1 << 5,
  REPORTING = DEVICES | KERNEL | OPS | PLAN | RUN
} CommandBit;

typedef struct
{
  const char *name;
  const char *operand; /* in brackets if it is optional */
  gboolean (*run) (const Arguments *arguments, GError **error);
  const char *summary;
  const char *examples;
} Command;

GCancellable *interruption;

/* In the order of CommandBit. */
static const Command commands[] = {
  { "devices", "", command_devices, "Lists the devices that graphs can run on.",
    "  gsched-inspect devices\n  gsched-inspect devices --json > machine.json" },
  { "kernel", "FILE", command_kernel, "Shows the arguments and parameters of a shader.",
    "  gsched-inspect kernel blur.comp -D RADIUS=4" },
  { "ops", "[NAME]", command_ops, "Lists the standard operators.", "  gsched-inspect ops Conv" },
  { "plan", "FILE", command_plan, "Shows how a graph file or an ONNX model would run.",
    "  gsched-inspect plan filter.json --dim w=1920 --dim h=1080 --reasons\n  gsched-inspect plan model.onnx "
    "--memory-limit 64M --html plan.html" },
  { "run", "FILE", command_run, "Runs one on .npy files and images, and measures it.",
    "  gsched-inspect run filter.json -i photo=in.jpg -o result=out.png --set radius=4\n  gsched-inspect run "
    "model.onnx --random-inputs --repeat 100 --profile" },
  { "pack", "FILE", command_pack, "Compiles a graph file and its shaders into files for a GResource.",
    "  gsched-inspect pack filter.json --prefix /org/example/App -o filter.gresource.xml" },
};

/* Text is taken as file names are, byte for byte, so that names in UTF-8 work in any locale. */
#define OPTION(commands, name, letter, kind, member, help, value)                                                      \
  {                                                                                                                    \
    commands, offsetof (Arguments, member), { name, letter, 0, G_OPTION_ARG_##kind, NULL, help, value }                \
  }

static const struct
{
  CommandBit commands;
  gsize offset;
  GOptionEntry entry;
} options[] = {
  OPTION (PLAN | RUN, "input", 'i', FILENAME_ARRAY, inputs, "Read an input from a .npy file or an image", "NAME=FILE"),
  OPTION (RUN, "output", 'o', FILENAME_ARRAY, outputs, "Write an output, or an input after the last run", "NAME=FILE"),
  OPTION (RUN, "random-inputs", 0, NONE, makes_inputs, "Make up the inputs that have no file", NULL),
  OPTION (PLAN | RUN, "dim", 0, FILENAME_ARRAY, dims, "Give a named dimension its value", "NAME=N"),
  OPTION (PLAN | RUN, "set", 0, FILENAME_ARRAY, params, "Set a parameter", "[NODE.]PARAM=VALUE"),
  OPTION (PLAN | RUN, "effort", 0, FILENAME, effort, "Tune kernels, and search longer for a plan", "max"),
  OPTION (PLAN | RUN, "precision", 0, FILENAME, precision, "Let f32 operators on a GPU use f16", "half"),
  OPTION (PLAN | RUN, "tile", 0, FILENAME, tiles, "Run in tiles along these dimensions", "NAME[=N][,...]"),
  OPTION (PLAN | RUN, "overlap", 0, INT, overlap, "Give each tile N more elements on each side", "N"),
  OPTION (PLAN | RUN, "tile-step", 0, INT, tile_step, "Make the tiles' origins and sizes multiples of N", "N"),
  OPTION (PLAN, "machine", 0, FILENAME, machine, "Plan for the machine that this file describes", "FILE"),
  OPTION (PLAN, "steps", 0, NONE, shows_steps, "List every step in order", NULL),
  OPTION (PLAN, "reasons", 0, NONE, shows_reasons, "Say why each node is on its device", NULL),
  OPTION (PLAN, "dot", 0, NONE, shows_dot, "Print the graph for Graphviz", NULL),
  OPTION (PLAN, "ir", 0, NONE, shows_ir, "Print the operators' tensor IR and their kernels", NULL),
  OPTION (PLAN, "shader", 0, FILENAME, shader_node, "Print the shader that is generated for this node", "NODE"),
  OPTION (RUN, "repeat", 0, INT, repeat, "Warm up, and then time this many runs", "N"),
  OPTION (RUN, "profile", 0, NONE, profiles, "Show each step's measured and estimated time", NULL),
  OPTION (RUN, "trace", 0, FILENAME, trace, "Write a trace for Perfetto", "FILE"),
  OPTION (PLAN | RUN, "html", 0, FILENAME, html, "Write a page with the graph, a timeline and a memory map", "FILE"),
  OPTION (KERNEL, "define", 'D', FILENAME_ARRAY, defines, "Define a preprocessor macro", "NAME[=VALUE]"),
  OPTION (KERNEL, "include", 'I', FILENAME_ARRAY, include_folders, "Look for included files in this folder", "FOLDER"),
  OPTION (KERNEL, "entry", 0, FILENAME, entry_point, "Show this entry point of a module", "NAME"),
  OPTION (KERNEL, "subgroup-size", 0, INT, subgroup_size, "Ask for this many invocations in a subgroup", "N"),
  OPTION (DEVICES, "measure", 0, NONE, measures, "Measure the speeds again", NULL),
  OPTION (DEVICES | PLAN | RUN, "device", 0, FILENAME, devices, "Use only these devices", "ID[,ID]"),
  OPTION (DEVICES | PLAN | RUN,
          "memory-limit",
          0,
          FILENAME,
          memory_limit,
          "Limit each GPU's own pool, as in 64M or 2G",
          "BYTES"),
  OPTION (PACK, "output", 'o', FILENAME, resource_list, "Write this list for glib-compile-resources", "FILE.xml"),
  OPTION (PACK, "prefix", 0, FILENAME, resource_prefix, "Put the files under this path in the resource", "PATH"),
  OPTION (REPORTING, "json", 0, NONE, json, "Print the report as JSON", NULL),
};

static void
arguments_clear (Arguments *arguments)
{
  for (gsize i = 0; i < G_N_ELEMENTS (options); i++)
    {
      if (options[i].entry.arg == G_OPTION_ARG_FILENAME)
        g_free (G_STRUCT_MEMBER (char *, arguments, options[i].offset));
      if (options[i].entry.arg == G_OPTION_ARG_FILENAME_ARRAY)
        g_strfreev (G_STRUCT_MEMBER (char **, arguments, options[i].offset));
    }
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Arguments, arguments_clear)

static gboolean
takes (const Command *command, gsize option)
{
  return (options[option].commands & (1U << (command - commands))) != 0;
}

/* What --help says when no command is named. */
static char *
summarize_commands (void)
{
  GString *summary = g_string_new ("Shows the machine, the plan of a graph, and where its time goes.\n\n"
                                   "Commands, each with its own --help:");

  for (gsize i = 0; i < G_N_ELEMENTS (commands); i++)
    g_string_append_printf (summary, "\n  %-8s%-8s%s", commands[i].name, commands[i].operand, commands[i].summary);
  g_string_append (summary, "\n\nThe default is devices. --version prints the version.");
  return g_string_free (summary, FALSE);
}

static GOptionContext *
make_parser (const Command *command, gboolean is_named, Arguments *arguments)
{
  g_autofree char *synopsis = g_strjoin (" ", is_named ? command->name : "[COMMAND]", command->operand, NULL);
  g_autofree char *examples = g_strconcat ("Examples:\n", command->examples, "\n", NULL);
  g_autofree char *overview = summarize_commands ();
  GOptionContext *parser = g_option_context_new (synopsis);

  g_option_context_set_summary (parser, is_named ? command->summary : overview);
  g_option_context_set_description (parser, examples);
  for (gsize i = 0; i < G_N_ELEMENTS (options); i++)
    {
      GOptionEntry entries[] = { options[i].entry, G_OPTION_ENTRY_NULL };

      entries[0].arg_data = G_STRUCT_MEMBER_P (arguments, options[i].offset);
      if (takes (command, i))
        g_option_context_add_main_entries (parser, entries, NULL);
    }
  return parser;
}

static gboolean
suggest_option (const Command *command, GError **error)
{
  const char *start = strstr ((*error)->message, "--");
  g_autoptr (GHashTable) known = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  g_autofree char *given = NULL;

  if (start == NULL || !g_error_matches (*error, G_OPTION_ERROR, G_OPTION_ERROR_UNKNOWN_OPTION))
    return FALSE;

  given = g_strndup (start, strcspn (start, "="));
  for (gsize i = 0; i < G_N_ELEMENTS (options); i++)
    if (takes (command, i))
      g_hash_table_add (known, g_strconcat ("--", options[i].entry.long_name, NULL));
  return gsched_suggest_key (error, given, known);
}

/* Three of plan's reports take the place of all others. */
static gboolean
check_reports (const Arguments *arguments, GError **error)
{
  const char *const names[] = { "--dot", "--ir", "--shader" };
  const gboolean is_given[] = { arguments->shows_dot, arguments->shows_ir, arguments->shader_node != NULL };
  gboolean has_other = arguments->json || arguments->shows_steps || arguments->shows_reasons;

  for (gsize i = 0; i < G_N_ELEMENTS (names); i++)
    {
      if (is_given[i] && has_other)
        return usage_error (error, "%s cannot be printed together with another report", names[i]);
      has_other |= is_given[i];
    }
  return TRUE;
}

/* @words is what the options leave of the command line, after the command's name. */
static gboolean
take_operand (const Command *command, char **words, Arguments *arguments, GError **error)
{
  gboolean has_operand = command->operand[0] != '\0';
  gboolean is_optional = command->operand[0] == '[';

  if (g_strcmp0 (*words, "--") == 0)
    words++;

  if (has_operand && *words != NULL)
    arguments->operand = *words++;
  else if (has_operand && !is_optional)
    return usage_error (error, "%s needs a file", command->name);

  if (*words != NULL)
    return usage_error (error, "“%s” is not expected here", *words);
  return TRUE;
}

static gboolean
run_command (const Command *command, gboolean is_named, int argc, char **argv, GError **error)
{
  g_auto (Arguments) arguments = { .repeat = 1, .tile_step = 1 };
  g_autoptr (GOptionContext) parser = make_parser (command, is_named, &arguments);

  if (!g_option_context_parse (parser, &argc, &argv, error))
    return suggest_option (command, error);
  if (!take_operand (command, argv + MIN (argc, is_named ? 2 : 1), &arguments, error))
    return FALSE;
  if (arguments.repeat < 1)
    return usage_error (error, "--repeat needs a number from 1 up");
  if (!check_reports (&arguments, error))
    return FALSE;
  if (!check_folder (arguments.html, error) || !check_folder (arguments.trace, error))
    return FALSE;
  return command->run (&arguments, error);
}

static gboolean
dispatch (int argc, char **argv, GError **error)
{
  const char *names[G_N_ELEMENTS (commands) + 1] = { NULL };

  if (argc == 2 && g_str_equal (argv[1], "--version"))
    {
      print_line ("gsched-inspect %s", GSCHED_VERSION_STRING);
      return TRUE;
    }
  if (argc < 2 || argv[1][0] == '-')
    return run_command (&commands[0], FALSE, argc, argv, error);

  for (gsize i = 0; i < G_N_ELEMENTS (commands); i++)
    {
      if (g_str_equal (argv[1], commands[i].name))
        return run_command (&commands[i], TRUE, argc, argv, error);
      names[i] = commands[i].name;
    }
  (void) usage_error (error, "There is no command “%s”", argv[1]);
  return gsched_suggest (error, argv[1], names);
}

/* Removing the source restores the default, so a second Ctrl-C ends the process at once. */
static gboolean
interrupt (gpointer data)
{
  g_cancellable_cancel (interruption);
  return G_SOURCE_REMOVE;
}

/* The main thread blocks in the library, so the signal has a main context of its own. */
static gpointer
await_interruption (gpointer context)
{
  while (!g_cancellable_is_cancelled (interruption))
    g_main_context_iteration (context, TRUE);
  return NULL;
}

int
main (int argc, char **argv)
{
  g_autoptr (GSource) source = g_unix_signal_source_new (SIGINT);
  g_autoptr (GMainContext) context = g_main_context_new ();
  g_autoptr (GError) error = NULL;

  (void) setlocale (LC_CTYPE, "");
  interruption = g_cancellable_new ();
  g_source_set_callback (source, interrupt, NULL, NULL);
  g_source_attach (source, context);
  g_clear_pointer (&source, g_source_unref);
  g_thread_unref (g_thread_new ("interruption", await_interruption, g_main_context_ref (context)));

  if (dispatch (argc, argv, &error) && (fflush (stdout) != 0 || ferror (stdout)))
    g_set_error (&error, G_IO_ERROR, g_io_error_from_errno (errno), "Cannot write the report: %s", g_strerror (errno));
  hide_progress ();
  if (error == NULL)
    return EXIT_SUCCESS;
  if (g_error_matches (error, G_IO_ERROR, G_IO_ERROR_CANCELLED))
    {
      print_error ("gsched-inspect: Cancelled");
      return EXIT_INTERRUPTED;
    }
  print_error ("gsched-inspect: %s", error->message);
  if (error->domain != G_OPTION_ERROR)
    return EXIT_FAILURE;
  print_error ("See gsched-inspect --help.");
  return EXIT_USAGE;
}
