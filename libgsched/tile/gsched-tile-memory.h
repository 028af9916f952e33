/* The memory of one tiled run, and the copies that move tiles through it.
 *
 * Each cut input and output has two slots, which the tiles use in turns. So one tile is copied while the kernels work
 * on its neighbour. For a GPU whose memory the host cannot map, each slot has a twin in staging memory:
 *
 *   picture ──rows──► staging ──► slot ──kernels──► slot ──► staging ──rows──► picture
 *
 * Tiles start long after the run was submitted, and must never wait for later work, which may be waiting for the run.
 * So the run's one transaction acquires everything:
 *
 *   - It drops the slots and the arenas at once, and keeps references. Later work that needs their room waits for it.
 *   - Two jobs, the entry and the exit, use the caller's buffers, and so hold the run's place in their order. Tiles run
 *     between the two, on aliases: replicas with the same memory, which no other work knows.
 *
 * The run owns it, and one thread uses it at a time.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "run/replay/gsched-run-bindings.h"
#include "tile/gsched-tiling.h"

typedef struct
{
  GschedPortBinding *ports;     /* by port; a cut one has a storage of its own */
  GschedBaseAddress *addresses; /* by base */
  GschedReplica **staging;      /* by base; NULL where none is needed */
} GschedTileSlot;

typedef struct
{
  const GschedTiling *tiling;
  const GschedExecutable *executable;
  GschedTileSlot slots[GSCHED_TILE_SLOTS];
  GschedResourceUse *pictures;          /* by port: the caller's bytes of a cut one, where the host reaches them */
  GSCHED_VECTOR (GschedReplica *) held; /* references to all replicas but the caller's */
} GschedTileMemory;

/* @ports are the caller's, here and below. */
void gsched_tile_memory_init (GschedTileMemory *memory, const GschedTiling *tiling, const GschedPortBinding *ports);
/* Gives the memory back. Not under the order lock. */
void gsched_tile_memory_clear (GschedTileMemory *memory);

/* These are the three steps in run/memory/gsched-acquire.h. Each of the two jobs has room for so many uses. */
gboolean gsched_tile_memory_acquire (GschedTransaction *transaction,
                                     GschedTileMemory *memory,
                                     const GschedPortBinding *ports,
                                     GError **error);
guint32 gsched_tile_memory_count_uses (const GschedTileMemory *memory);
void gsched_tile_memory_add_uses (GschedTileMemory *memory,
                                  const GschedPortBinding *ports,
                                  GschedJob *entry,
                                  GschedJob *exit);
void gsched_tile_memory_commit (GschedTransaction *transaction,
                                GschedTileMemory *memory,
                                const GschedPortBinding *ports,
                                GschedJob *join);

/* Comes before the first tile, once the entry has succeeded. */
void gsched_tile_memory_enter (GschedTileMemory *memory);
/* Adds the copies of a tile's inputs, or of what is kept of its outputs. @join, which is still held, waits for them.
 * The rows are copied after @gate, which may be NULL. */
gboolean gsched_tile_memory_add_copies (GschedTransaction *transaction,
                                        const GschedTileMemory *memory,
                                        guint32 tile,
                                        GschedRole role,
                                        GschedJob *gate,
                                        GschedJob *join,
                                        GError **error);

static inline const GschedTileSlot *
gsched_tile_memory_get_slot (const GschedTileMemory *memory, guint32 tile)
{
  return &memory->slots[tile % GSCHED_TILE_SLOTS];
}
