/* Run bindings are all that differs between two runs of one executable: where its bases lie, and its nodes' data.
 *
 * An execution owns them. They are filled in by the transaction that starts it, and never change afterwards.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "run/replay/gsched-executable.h"

/* The bytes that the caller gives for an input or an output. Those of a constant have no storage. */
typedef struct
{
  GschedExtent extent;
  gboolean is_own; /* made for this run, not bound by the caller */
} GschedPortBinding;

/* Where a base starts in one run. */
typedef struct
{
  GschedReplica *replica; /* NULL if the base is empty; the run's jobs keep it alive */
  guint64 offset;
} GschedBaseAddress;

typedef struct
{
  const GschedExecutable *executable;
  GschedBaseAddress *addresses; /* by base */
  const guint8 *data;           /* the sizes and parameters of all nodes */
  guint64 data_serial;          /* equal serials mean equal data */
} GschedRunBindings;

/* Fails if the bytes of a port that the program writes overlap those of another. */
gboolean
gsched_port_bindings_check_overlap (const GschedPortBinding *ports, const GschedProgram *program, GError **error);

/* These are the first and the last of the three steps in memory/gsched-acquire.h, for all bases. */
gboolean gsched_run_bindings_acquire (GschedTransaction *transaction,
                                      GschedRunBindings *bindings,
                                      const GschedPortBinding *ports,
                                      GError **error);
void gsched_run_bindings_commit (GschedTransaction *transaction,
                                 const GschedRunBindings *bindings,
                                 const GschedPortBinding *ports,
                                 GschedJob *join);

/* A use of the bytes at @offset from a base. */
static inline GschedResourceUse
gsched_base_address_get_use (const GschedBaseAddress *address, guint64 offset, guint64 size, GschedAccess access)
{
  return (GschedResourceUse){
    .resource = (GschedResource *) address->replica,
    .offset = address->offset + offset,
    .size = size,
    .access = access,
  };
}
