/* The contents of the options of plans, runs and eager work.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "api/gsched-plan-options.h"
#include "api/gsched-run-options.h"
#include "api/gsched-work-options.h"
#include "base/gsched-value.h"
#include "tile/gsched-tiling-builder.h"

typedef struct
{
  char *name;
  GschedBuffer *buffer;
} GschedNamedBuffer;

/* A vector in which no name is there twice. */
typedef struct
{
  GschedNamedBuffer *data;
  guint32 len;
  guint32 capacity;
  GschedNameIndex index;
} GschedNamedBuffers;

struct _GschedPlanOptions
{
  GObject parent_instance;
  GHashTable *dimensions;
  GschedNamedBuffers inputs;
  GschedNamedValues params;
  GschedEffort effort;
  GschedPrecision precision;
  GschedMachine *machine;
  GschedTileRequest tiles;
  gboolean keeps_ir;
  gboolean is_incremental;
  gint64 incremental_budget;
};

struct _GschedRunOptions
{
  GObject parent_instance;
  GschedNamedBuffers bindings;
  GschedNamedValues params;
  GPtrArray *after;
  GschedPriority priority;
  gboolean profiled;
};

struct _GschedWorkOptions
{
  GObject parent_instance;
  GschedPriority priority;
  char *device;
  GSCHED_VECTOR (guint64) after;
};

gboolean gsched_named_buffers_set (GschedNamedBuffers *buffers, const char *name, GschedBuffer *buffer, GError **error);
void gsched_named_buffers_clear (GschedNamedBuffers *buffers);

/* @self may be NULL. */
GschedPlanOptions *gsched_plan_options_copy (const GschedPlanOptions *self);
GschedBuffer *gsched_named_buffers_find (const GschedNamedBuffers *buffers, const char *name);
