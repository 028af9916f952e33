/* What compiling and running need of a plan.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "api/gsched-options-private.h"
#include "api/gsched-plan.h"
#include "compile/gsched-params.h"

struct _GschedPlan
{
  GObject parent_instance;
  GschedContext *context;
  GschedCompilation *compilation; /* NULL if g_object_new() made the plan */

  char *dump_stem; /* NULL without GSCHED_DUMP */
  atomic_uint n_traces;

  GschedLock lock; /* guards the rest */
  GschedParams *tuning;
  GschedBuffer **buffers; /* by port */
};

/* Takes over @compilation, which must be finished before the plan is used. */
GschedPlan *gsched_plan_new_take (GschedContext *context, GschedCompilation *compilation);
/* @self may be NULL, or any object. */
GschedCompilation *gsched_plan_get_compilation (GschedPlan *self, GError **error);
/* These give GSCHED_NONE for an error. */
guint32 gsched_plan_find_port (GschedPlan *self, const char *name, GError **error);
guint32 gsched_plan_find_node (GschedPlan *self, const char *name, GError **error);
/* Puts @buffer, which may be NULL, into @buffers, if it fits the tensor. */
gboolean gsched_plan_bind_into (
    GschedPlan *self, GschedBuffer **buffers, const char *name, GschedBuffer *buffer, GError **error);
