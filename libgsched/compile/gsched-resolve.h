/* The first step of a compilation: from a graph, and the values that the user gives its names, to a program.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "compile/gsched-compilation.h"

/* What is known of a buffer that the user gave for an input. Its shape gives the input's named dimensions values. */
typedef struct
{
  const char *name;
  const GschedArrayType *type;
  guint32 resident; /* the devices that it is on */
} GschedGivenInput;

/* The user's options. It borrows all that it points to, and the caller clears @inputs. */
typedef struct
{
  GHashTable *dimensions; /* name → GschedNumber */
  const GschedNamedValues *params;
  GSCHED_VECTOR (GschedGivenInput) inputs;
  GschedEffort effort;
  GschedPrecision precision;
  GschedMachineModel *model; /* NULL for the engine's own machine */
  GCancellable *cancellable; /* may be NULL */
  gboolean keeps_ir;
  gboolean is_eager;             /* it is for a scheduler, which does its own NaN checks */
  struct _GschedCutTrial *trial; /* NULL unless the tuner asks */
} GschedCompileRequest;

/* Sets in @numbers each dimension that the request gives, outright or through the shape of an input. */
gboolean gsched_resolve_dimensions (GschedGraphDef *graph,
                                    const GschedCompileRequest *request,
                                    GHashTable *numbers,
                                    GError **error);

/* A new compilation that has its program. It only reads @graph, so several threads may resolve one graph at once. */
GschedCompilation *gsched_compilation_resolve (GschedEngine *engine,
                                               GschedGraphDef *graph,
                                               const GschedCompileRequest *request,
                                               GError **error);
