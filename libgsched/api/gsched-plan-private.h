/* The inside of a plan: a compilation, which never changes, and the bindings and parameters that its runs get unless
 * their options say otherwise.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "api/gsched-options-private.h"
#include "api/gsched-plan.h"
#include "compile/gsched-params.h"
#include "incremental/gsched-incremental.h"

typedef struct _GschedLatePlan GschedLatePlan;

struct _GschedPlan
{
  GObject parent_instance;
  GschedContext *context;
  GschedCompilation *compilation; /* NULL if g_object_new() made the plan */
  GschedTiling *tiling;           /* NULL unless tiles were asked for; then it owns @compilation, which is one tile's */
  GschedIncremental *incremental; /* NULL unless it is incremental and can run */

  GschedLatePlan *late; /* NULL unless the data decides a length; then @compilation is that of the head */

  char *dump_stem;      /* NULL without GSCHED_DUMP */
  atomic_uint n_traces; /* that its runs have dumped */

  GschedLock lock; /* guards the rest */
  GschedParams *params;
  GschedBuffer **buffers; /* by port; NULL where none is bound */
};

/* Does gsched_context_compile(), and may change @options. */
GschedPlan *gsched_context_compile_def (
    GschedContext *self, GschedGraphDef *graph, GschedPlanOptions *options, GCancellable *cancellable, GError **error);

/* Takes over @compilation, which must be finished before the plan is used. */
GschedPlan *gsched_plan_new_take (GschedContext *context, GschedCompilation *compilation);
/* The same for a tiling and its compilation. */
GschedPlan *gsched_plan_new_take_tiling (GschedContext *context, GschedTiling *tiling);
/* Whether its runs are loops over several tiles. */
static inline gboolean
gsched_plan_is_tiled (const GschedPlan *self)
{
  return self->tiling != NULL && self->tiling->n_tiles > 1;
}

/* The type of the buffers for an input or an output. */
static inline const GschedArrayType *
gsched_plan_get_port_type (const GschedPlan *self, guint32 port)
{
  if (self->tiling != NULL)
    return &self->tiling->ports.data[port].type;
  return &self->compilation->program->ports.data[port].type;
}

/* Checks the plan and the process, as each public method must. @self may be NULL, or any object. */
GschedCompilation *gsched_plan_get_compilation (GschedPlan *self, GError **error);
/* These give GSCHED_NONE for an error. */
guint32 gsched_plan_find_port (GschedPlan *self, const char *name, GError **error);
guint32 gsched_plan_find_node (GschedPlan *self, const char *name, GError **error);
/* Puts @buffer, which may be NULL, into @buffers, if it fits the tensor. Those are by port: the plan's, or one run's.
 */
gboolean gsched_plan_bind_into (
    GschedPlan *self, GschedBuffer **buffers, const char *name, GschedBuffer *buffer, GError **error);
