/* The way from a graph to something that runs, and all that a plan keeps of it.
 *
 * Only resolving reads the graph.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "compile/gsched-param-values.h"
#include "compile/gsched-resolved-tensors.h"
#include "kernel/gsched-variant.h"
#include "run/replay/gsched-executable.h"

/* What the caller says about an input. */
typedef struct
{
  const char *name;
  const GschedArrayType *type;
  guint32 resident;
} GschedGivenInput;

typedef struct
{
  GHashTable *dimensions; /* name → GschedNumber */
  const GschedNamedValues *params;
  GSCHED_VECTOR (GschedGivenInput) inputs;
  GschedEffort effort;
  GschedMachineModel *model; /* NULL for the engine's own machine */
} GschedCompileRequest;

typedef struct
{
  const char *device; /* NULL for every device */
  float cost_us;
} GschedCostHint;

/* What decides where a node may run and what it costs. */
typedef struct
{
  GschedNodeKind kind;
  const GschedVariant *variant; /* of a kernel */
  const GschedDtype *dtype;     /* of a fill */
  const char *pin;
  guint32 first_hint;
  guint32 n_hints;
} GschedNodeConstraints;

/* Data of a node that is worked out again when one of the graph's parameters changes. */
typedef struct
{
  guint32 node;
  const GschedField *field; /* NULL for a kernel's size or a fill's value */
  GschedValue value;
} GschedNodeParam;

typedef struct
{
  GschedEngine *engine;
  gboolean is_described; /* its model is not the engine's */

  /* From resolving. */
  GschedProgram *program;
  GSCHED_VECTOR (GschedNodeConstraints) constraints; /* by node */
  GSCHED_VECTOR (GschedCostHint) cost_hints;
  GSCHED_VECTOR (GschedNodeParam) node_params;
  GHashTable *nodes_by_name;    /* → index + 1; without the inserted ones. An operator's is its last node */
  GHashTable *eliminated_names; /* the names of the operators that left no node */
  GHashTable *ports_by_name;    /* → index + 1; without the constants */
  GHashTable *param_lengths;    /* the name of one of the graph's parameters → its number of components */
  GHashTable *fixed_numbers;    /* the numbers that shapes and constants were made from */
  GschedParams *params;
  _Atomic guint64 last_params_serial;

  /* From planning. */
  GschedMachineModel *model;
  GschedSchedule *schedule;
  guint8 *node_devices;
  gboolean was_cached;
  double plan_us;
  GschedExecutable *executable;
  GError *run_error; /* why there is no executable */
} GschedCompilation;

GschedCompilation *gsched_compilation_resolve (GschedEngine *engine,
                                               GschedGraphDef *graph,
                                               const GschedCompileRequest *request,
                                               GError **error);
/* Plans, opens devices and makes pipelines, which may take long. */
gboolean gsched_compilation_finish (GschedCompilation *compilation, GCancellable *cancellable, GError **error);
void gsched_compilation_free (GschedCompilation *compilation);

/* Adds the nodes of @graph to the program, and their data to @data. Constants use @shaping, and the rest @scope. */
gboolean gsched_compilation_lower (GschedCompilation *compilation,
                                   GschedGraphDef *graph,
                                   const GschedResolvedTensor *sites,
                                   const GschedScope *shaping,
                                   const GschedScope *scope,
                                   GByteArray *data,
                                   GError **error);

/* Finds each node's devices and costs on the compilation's model. @contested gains the devices that compete for a
 * kernel whose cost is a guess. */
gboolean gsched_compilation_estimate_costs (GschedCompilation *compilation, guint32 *contested, GError **error);

/* Why a usable device cannot run a node, to be freed. */
char *gsched_compilation_explain (const GschedCompilation *compilation, guint32 node, guint device);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GschedCompilation, gsched_compilation_free)
