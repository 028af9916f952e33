/* A part is an ordinary replayer for a selection. Its program has the nodes that run, on the devices that the whole
 * plan gave them and with the same data, and further ports for the values that it loads and keeps.
 *
 * It never changes. Its cache owns it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "incremental/gsched-selection.h"

/* What a port of a part is bound to. */
typedef enum
{
  GSCHED_PART_PORT_GIVEN,  /* the run's own port @index */
  GSCHED_PART_PORT_STORED, /* a new storage for the value @index */
  GSCHED_PART_PORT_KEPT,   /* where the value @index was kept */
  GSCHED_PART_PORT_OUTPUT, /* where an earlier run left the output @index */
} GschedPartPortKind;

typedef struct
{
  GschedPartPortKind kind;
  guint32 index;
} GschedPartPort;

typedef struct
{
  GBytes *selection;
  GschedReplayer *replayer;
  GSCHED_VECTOR (GschedPartPort) ports; /* beside its program's */
} GschedPart;

/* Plans it, which fails if it needs too much memory. @data is that of all nodes. */
GschedPart *
gsched_part_new (const GschedDataflow *flow, const GschedSelection *selection, GBytes *data, GError **error);
void gsched_part_free (GschedPart *part);
