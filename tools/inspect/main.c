/* Reads the command line, and turns the result into an exit status.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "inspect.h"

#include <errno.h>
#include <locale.h>
#include <stdio.h>

enum
{
  EXIT_USAGE = 2
};

typedef enum
{
  TAKES_FILE = 1 << 0,
  TAKES_MACHINE = 1 << 1,
  TAKES_OUTPUTS = 1 << 2
} Takes;

typedef struct
{
  const char *name;
  const char *summary;
  Takes takes;
  gboolean (*run) (const Arguments *arguments, GError **error);
} Command;

static const Command commands[] = {
  { "devices",
    "Lists the devices that graphs can run on.\n\n"
    "Commands:\n"
    "  devices      List the devices (the default)\n"
    "  plan FILE    Show how a graph would run\n"
    "  run FILE     Run a graph\n\n"
    "Each has its own --help.",
    0, command_devices },
  { "plan",
    "Shows how a graph would run, without running it.\n\nExample:\n  gsched-inspect plan filter.json --dim w=1920 "
    "--dim h=1080",
    TAKES_FILE | TAKES_MACHINE, command_plan },
  { "run",
    "Runs a graph on .npy files and images.\n\nExample:\n  gsched-inspect run filter.json -i photo=in.jpg -o "
    "result=out.png --set radius=4",
    TAKES_FILE | TAKES_OUTPUTS, command_run },
};

static void
arguments_clear (Arguments *arguments)
{
  g_free (arguments->devices);
  g_free (arguments->memory_limit);
  g_free (arguments->machine);
  g_free (arguments->effort);
  g_strfreev (arguments->dims);
  g_strfreev (arguments->params);
  g_strfreev (arguments->inputs);
  g_strfreev (arguments->outputs);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Arguments, arguments_clear)

/* Text is taken as file names are, byte for byte, so that names in UTF-8 work in any locale. */
static void
add_entries (GOptionContext *parser, Takes takes, Arguments *arguments)
{
  const GOptionEntry common[] = {
    { "json", 0, 0, G_OPTION_ARG_NONE, &arguments->json, "Print the report as JSON", NULL },
    { "device", 0, 0, G_OPTION_ARG_FILENAME, &arguments->devices, "Use only these devices", "ID[,ID]" },
    { "memory-limit", 0, 0, G_OPTION_ARG_FILENAME, &arguments->memory_limit,
      "Limit each GPU's own pool, as in 64M or 2G", "BYTES" },
    G_OPTION_ENTRY_NULL,
  };
  const GOptionEntry file[] = {
    { "input", 'i', 0, G_OPTION_ARG_FILENAME_ARRAY, &arguments->inputs, "Read an input from a .npy file or an image",
      "NAME=FILE" },
    { "dim", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &arguments->dims, "Give a named dimension its value", "NAME=N" },
    { "set", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &arguments->params, "Set a parameter", "[NODE.]PARAM=VALUE" },
    { "effort", 0, 0, G_OPTION_ARG_FILENAME, &arguments->effort, "Search up to a minute for a better plan", "max" },
    G_OPTION_ENTRY_NULL,
  };
  const GOptionEntry machine[] = {
    { "machine", 0, 0, G_OPTION_ARG_FILENAME, &arguments->machine, "Plan for the machine that this file describes",
      "FILE" },
    G_OPTION_ENTRY_NULL,
  };
  const GOptionEntry outputs[] = {
    { "output", 'o', 0, G_OPTION_ARG_FILENAME_ARRAY, &arguments->outputs,
      "Write an output, or an input after the last run", "NAME=FILE" },
    { "repeat", 0, 0, G_OPTION_ARG_INT, &arguments->repeat, "Run this many times", "N" },
    G_OPTION_ENTRY_NULL,
  };

  if (takes & TAKES_FILE)
    g_option_context_add_main_entries (parser, file, NULL);
  if (takes & TAKES_OUTPUTS)
    g_option_context_add_main_entries (parser, outputs, NULL);
  if (takes & TAKES_MACHINE)
    g_option_context_add_main_entries (parser, machine, NULL);
  g_option_context_add_main_entries (parser, common, NULL);
}

static gboolean
run_command (const Command *command, gboolean is_named, int argc, char **argv, GError **error)
{
  g_autofree char *synopsis =
      g_strconcat (is_named ? command->name : "[COMMAND]", command->takes & TAKES_FILE ? " FILE" : "", NULL);
  g_autoptr (GOptionContext) parser = g_option_context_new (synopsis);
  g_auto (Arguments) arguments = { .repeat = 1 };
  int first = is_named ? 2 : 1, past;

  g_option_context_set_summary (parser, command->summary);
  add_entries (parser, command->takes, &arguments);
  if (!g_option_context_parse (parser, &argc, &argv, error))
    return FALSE;

  first += first < argc && g_str_equal (argv[first], "--");
  past = first + ((command->takes & TAKES_FILE) != 0);
  if (argc < past)
    return usage_error (error, "%s needs a graph file", command->name);
  if (argc > past)
    return usage_error (error, "“%s” is not expected here", argv[past]);
  if (arguments.repeat < 1)
    return usage_error (error, "--repeat needs a number from 1 up");

  arguments.file = argv[first];
  return command->run (&arguments, error);
}

static gboolean
dispatch (int argc, char **argv, GError **error)
{
  if (argc == 2 && g_str_equal (argv[1], "--version"))
    {
      print_line ("gsched-inspect %s", GSCHED_VERSION_STRING);
      return TRUE;
    }
  if (argc < 2 || argv[1][0] == '-')
    return run_command (&commands[0], FALSE, argc, argv, error);

  for (gsize i = 0; i < G_N_ELEMENTS (commands); i++)
    if (g_str_equal (argv[1], commands[i].name))
      return run_command (&commands[i], TRUE, argc, argv, error);
  return usage_error (error, "There is no command “%s”", argv[1]);
}

int
main (int argc, char **argv)
{
  g_autoptr (GError) error = NULL;

  (void) setlocale (LC_CTYPE, "");
  if (dispatch (argc, argv, &error) && (fflush (stdout) != 0 || ferror (stdout)))
    g_set_error (&error, G_IO_ERROR, g_io_error_from_errno (errno), "Cannot write the report: %s", g_strerror (errno));
  if (error == NULL)
    return EXIT_SUCCESS;

  print_error ("gsched-inspect: %s", error->message);
  if (error->domain != G_OPTION_ERROR)
    return EXIT_FAILURE;
  print_error ("See gsched-inspect --help.");
  return EXIT_USAGE;
}
