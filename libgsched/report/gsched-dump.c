/* Writes what GSCHED_DUMP asks for.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "report/gsched-dump.h"

#include <errno.h>
#include <gio/gio.h>
#include <unistd.h>

#include "base/gsched-files.h"
#include "io/gsched-graph-file.h"
#include "io/gsched-machine-file.h"
#include "report/gsched-plan-dot.h"
#include "report/gsched-plan-report.h"
#include "report/gsched-trace.h"

/* A program that runs a plan for each frame would soon fill the disk. */
#define MAX_TRACES_OF_A_PLAN 8

static void
log_error (const GError *error)
{
  if (error != NULL)
    g_message ("GSCHED_DUMP: %s", error->message);
}

/* Takes over @text. */
static void
save (const char *stem, const char *suffix, char *text)
{
  g_autofree char *path = g_strconcat (stem, suffix, NULL);
  g_autofree char *contents = text;
  g_autoptr (GFile) file = g_file_new_for_path (path);
  g_autoptr (GError) error = NULL;

  gsched_file_replace (file, contents, strlen (contents), NULL, &error);
  log_error (error);
}

char *
gsched_dump_graph (GschedGraphDef *graph)
{
  static atomic_uint n_graphs;
  const char *folder = secure_getenv ("GSCHED_DUMP");
  g_autofree char *name = NULL;
  g_autofree char *path = NULL;
  g_autoptr (GError) error = NULL;
  g_autoptr (GFile) file = NULL;
  char *stem;

  if (folder == NULL || folder[0] == '\0')
    return NULL;

  g_mkdir_with_parents (folder, 0700);
  name = g_strdup_printf ("%s-%d-%u", program_invocation_short_name, getpid (), ++n_graphs);
  stem = g_build_filename (folder, name, NULL);

  path = g_strconcat (stem, ".graph.json", NULL);
  file = g_file_new_for_path (path);
  gsched_graph_file_write (graph, file, GSCHED_SAVE_GLSL, NULL, &error);
  log_error (error);
  return stem;
}

void
gsched_dump_plan (const GschedCompilation *compilation, const char *stem)
{
  save (stem, ".machine.json", gsched_machine_file_write (compilation->model));
  save (stem, ".plan.json", gsched_plan_report_write (compilation));
  save (stem, ".dot", gsched_plan_dot_write (compilation));
}

static void
save_trace (const GschedExecution *execution, const char *stem)
{
  save (stem, ".trace.json", gsched_trace_write (execution));
}

void
gsched_dump_run (const char *stem, atomic_uint *n_traces, GschedRunRequest *request)
{
  guint number;

  if (*n_traces >= MAX_TRACES_OF_A_PLAN)
    return;

  number = ++*n_traces;
  request->is_profiled = TRUE;
  request->trace = (GschedTraceRequest){ .save = save_trace, .path = g_strdup_printf ("%s.run%u", stem, number) };
}
