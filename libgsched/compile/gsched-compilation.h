/* A compilation is one graph on its way to something that runs, and afterwards all that a plan keeps of that.
 *
 *   graph       what the user built, with names such as "n" in its shapes              graph/gsched-graph-def.h
 *     │  gsched-resolve.c gives each name its number, gsched-expansion.c replaces operators by kernels,
 *     ▼  and gsched-lower.c turns each node into uses of byte ranges and a command
 *   program     nodes and sizes, for no device in particular                           run/replay/gsched-program.h
 *     │  gsched-node-costs.c finds where each node can run and at what cost,
 *     ▼  and gsched-planning.c gives that to the planner in plan/
 *   schedule    each node's queue and order, each tensor's memory, and the copies      plan/gsched-schedule.h
 *     │  gsched-planning.c opens the devices that it names, and loads it
 *     ▼
 *   executable  the schedule with its pipelines, which runs any number of times        run/replay/gsched-replayer.h
 *
 * Only the first step reads the graph, which may change or be freed afterwards. gsched-params.c gives parameters other
 * values without going through the steps again.
 *
 * A GschedPlan owns its compilation. It has no lock: one thread at a time fills it, and once it is planned nothing in
 * it changes but @last_params_serial.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "compile/gsched-param-values.h"
#include "graph/gsched-graph-def.h"
#include "kernel/gsched-variant.h"
#include "run/replay/gsched-replayer.h"

/* What the user says that a node costs on a device. */
typedef struct
{
  const char *device; /* NULL for every device */
  float cost_us;
} GschedCostHint;

/* What decides where a node may run and what it costs. */
typedef struct
{
  GschedNodeKind kind;
  const GschedVariant *variant;          /* of a kernel */
  const GschedArgSettings *arg_settings; /* of a kernel */
  const GschedDtype *dtype;              /* of a fill */
  const char *pin;                       /* the device that the user chose for it, or NULL */
  guint32 first_hint;                    /* in the compilation's @cost_hints */
  guint32 n_hints;
} GschedNodeConstraints;

/* A value that goes into a node's data: a kernel's parameter or size, or a fill's value. It may be an expression, such
 * as "2 * gain". */
typedef struct
{
  guint32 node;
  const GschedField *field; /* NULL for a kernel's size, a fill's value or a loop's count */
  GschedValue value;
} GschedNodeParam;

typedef struct
{
  GschedEngine *engine;
  gboolean is_described; /* it is for a machine that the user described, so @model is not the engine's */

  /* From resolving. */
  GschedPrecision precision;
  GschedProgram *program;
  GSCHED_VECTOR (GschedNodeConstraints) constraints; /* by node */
  GSCHED_VECTOR (GschedCostHint) cost_hints;
  GSCHED_VECTOR (GschedNodeParam) node_params; /* those that a parameter of the graph may change, ascending by node */
  GHashTable *nodes_by_name;    /* → index + 1; without the inserted ones. An operator's is its last node */
  GHashTable *eliminated_names; /* of the operators that left no node */
  GHashTable *ports_by_name;    /* → index + 1; without the constants */
  GHashTable *images_by_type;   /* a GschedImageType, as GBytes → its index in the problem + 1 */
  GschedIndices use_images;     /* by use, once images have been measured: its @image if its node runs on a GPU */
  GHashTable *param_lengths;    /* the name of one of the graph's parameters → its number of components */
  GHashTable *param_infos;      /* such a name → its GschedParamInfo, if it has one */
  GHashTable *param_users;      /* such a name → the GschedIndices of the @node_params that use it, if any do */
  GHashTable *fixed_numbers;    /* the names of the numbers that shapes and specialization constants were made from */
  GschedParams *params;         /* the values that it was compiled with */
  _Atomic guint64 last_params_serial;
  struct _GschedListing *listing; /* NULL unless the user has asked for it */
  struct _GschedCutTrial *trial;  /* borrowed; NULL unless it is one of the tuner's drafts */

  /* From planning. */
  GschedMachineModel *model;
  GSCHED_VECTOR (GError *) image_refusals; /* by image and then by device: why the driver cannot make it, or NULL */
  guint32 estimated_devices;               /* those that were not open when the images were measured */
  GschedSchedule *schedule;
  guint8 *node_devices; /* by node: the device that runs it */
  gboolean was_cached;  /* the schedule came from the plan cache */
  double plan_us;       /* spent on resolving and planning */
  GschedReplayer *replayer;
  GError *run_error; /* why it can be planned but not run, and so has no executable */
} GschedCompilation;

/* With an empty program. @described is NULL for the engine's own machine. */
GschedCompilation *gsched_compilation_new (GschedEngine *engine, GschedMachineModel *described, GschedEffort effort);
void gsched_compilation_free (GschedCompilation *compilation);
/* Drops what gsched-images.c has measured. */
void gsched_compilation_forget_image_memory (GschedCompilation *compilation);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GschedCompilation, gsched_compilation_free)
