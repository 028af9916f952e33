/* Writes what GSCHED_DUMP asks for.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "report/gsched-dump.h"

#include <errno.h>
#include <unistd.h>

#include "base/gsched-files.h"
#include "io/gsched-graph-file.h"
#include "io/gsched-machine-file.h"
#include "report/gsched-plan-report.h"
#include "report/gsched-trace.h"

/* A program that runs a plan for each frame would soon fill the disk. */
#define MAX_TRACES_OF_A_PLAN 8

static void
complain (const GError *error)
{
  if (error != NULL)
    g_message ("GSCHED_DUMP: %s", error->message);
}

/* Takes over @text. */
static void
save (const char *stem, const char *suffix, char *text)
{
  g_autofree char *path = g_strconcat (stem, suffix, NULL), *contents = text;
  g_autoptr (GFile) file = g_file_new_for_path (path);
  g_autoptr (GError) error = NULL;

  gsched_file_replace (file, contents, strlen (contents), NULL, &error);
  complain (error);
}

char *
gsched_dump_graph (GschedGraphDef *graph)
{
  static atomic_uint n_graphs;
  const char *folder = secure_getenv ("GSCHED_DUMP");
  g_autofree char *name = NULL, *path = NULL;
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
  gsched_graph_file_write (graph, file, NULL, &error);
  complain (error);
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

char *
gsched_dump_run (GschedPlan *plan, GschedRunRequest *start)
{
  guint number;

  if (G_LIKELY (plan->dump_stem == NULL) || plan->n_traces >= MAX_TRACES_OF_A_PLAN)
    return NULL;
  number = ++plan->n_traces;
  start->profiles = TRUE;
  start->trace = (GschedTraceRequest){ save_trace, g_strdup_printf ("%s.run%u", plan->dump_stem, number) };
  return start->trace.path;
}
