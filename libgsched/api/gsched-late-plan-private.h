/* What a plan has beside its own compilation if the data decides a length (graph/gsched-late-lengths.h). The plan
 * itself is that of the head. When a run of it has ended, a helper thread reads the lengths, finds or compiles a plan
 * of the rest for them, and runs that. Only then does the user's run end.
 *
 * The plan owns it, and each run that has not ended holds the plan.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "api/gsched-plan-private.h"
#include "graph/gsched-late-lengths.h"
#include "run/replay/gsched-execution.h"

struct _GschedLatePlan
{
  /* These never change. */
  GschedCut cut;
  guint32 *crossing_ports;       /* by crossing: the port of the head */
  GschedArrayType *output_types; /* by late output; a length that is not known is -1 */
  GHashTable *dimensions;        /* of the rest, without the late ones */
  GschedEffort effort;
  GschedPrecision precision;
  GThreadPool *helper; /* of one thread */

  GQueue recent; /* for the helper: the plans of the rest, the latest first */
};

/* Cuts @graph, and takes from @options the dimensions that only the rest has. */
GschedLatePlan *gsched_late_plan_new (const GschedGraphDef *graph, GschedPlanOptions *options, GError **error);
/* Learns the other dimensions from the head, once that is resolved. The outputs that it has only for the rest lose
 * their names, so that the user cannot reach them. */
void gsched_late_plan_finish (GschedLatePlan *self, GschedCompilation *head);
void gsched_late_plan_free (GschedLatePlan *self);

/* Fails for a parameter of a kernel in the rest, which setting it in the head would not reach. @self may be NULL. */
gboolean gsched_late_plan_check_param (const GschedLatePlan *self, const char *name, GError **error);

/* The type of a late output, or NULL for any other name. @plan may be NULL, or any object. */
const GschedArrayType *gsched_plan_find_late_output (GschedPlan *plan, const char *name);

/* For the helper. @numbers has the late lengths and the parameters. The result lasts until the next call. */
GschedPlan *
gsched_late_plan_find_rest (GschedPlan *plan, GHashTable *numbers, GCancellable *cancellable, GError **error);

/* gsched-late-run.c: the second half of one run. It is reference-counted, and any thread may use it. */
typedef struct _GschedLateRun GschedLateRun;

/* @buffers are the head's, by port. @request is that of @head, which has started. */
GschedLateRun *gsched_late_run_start (GschedPlan *plan,
                                      GschedExecution *head,
                                      GschedBuffer *const *buffers,
                                      const GschedRunRequest *request,
                                      GschedParams *params);
void gsched_late_run_unref (GschedLateRun *self);
/* The helper's function. */
void gsched_late_run_go_on (gpointer run, gpointer unused);
/* The job that ends when the rest has. */
GschedJob *gsched_late_run_get_result (GschedLateRun *self);
void gsched_late_run_cancel (GschedLateRun *self);
/* Fails unless the run has succeeded. */
GschedBuffer *gsched_late_run_get_output (GschedLateRun *self, const char *name, GError **error);
/* The names of the nodes that the rest executed, or NULL until it has. */
const char **gsched_late_run_get_executed (GschedLateRun *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GschedLatePlan, gsched_late_plan_free)
