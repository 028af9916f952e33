/* Acquires a tiled run's memory, and adds the copies of each tile.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "tile/gsched-tile-memory.h"

#include "run/memory/gsched-acquire.h"
#include "run/memory/gsched-transfer.h"

static gboolean
is_cut (const GschedTileMemory *memory, const GschedBase *base)
{
  return base->arena == NULL && memory->tiling->ports.data[base->port].is_cut;
}

/* Whether it is an input of which every tile gets the whole. */
static gboolean
is_whole_input (const GschedTileMemory *memory, const GschedBase *base)
{
  return base->arena == NULL && !is_cut (memory, base) && memory->executable->constants[base->port] == NULL;
}

static gboolean
is_output (const GschedTileMemory *memory, guint32 port)
{
  return gsched_program_get_port_role (memory->executable->program, port) == GSCHED_ROLE_OUTPUT;
}

void
gsched_tile_memory_init (GschedTileMemory *memory, const GschedTiling *tiling, const GschedPortBinding *ports)
{
  const GschedExecutable *executable = tiling->compilation->replayer->executable;
  guint32 n_ports = tiling->ports.len;

  *memory = (GschedTileMemory){
    .tiling = tiling,
    .executable = executable,
    .pictures = g_new0 (GschedResourceUse, n_ports + 1),
  };

  for (GschedTileSlot *slot = memory->slots; slot < memory->slots + GSCHED_TILE_SLOTS; slot++)
    {
      slot->ports = g_new0 (GschedPortBinding, n_ports + 1);
      slot->addresses = g_new0 (GschedBaseAddress, executable->bases.len + 1);
      slot->staging = g_new0 (GschedReplica *, executable->bases.len + 1);
      for (guint32 port = 0; port < n_ports; port++)
        {
          guint64 bytes = executable->program->ports.data[port].type.bytes;

          slot->ports[port] = ports[port];
          if (!tiling->ports.data[port].is_cut)
            continue;
          slot->ports[port] = (GschedPortBinding){
            .extent = gsched_storage_get_extent (
                gsched_storage_new (executable->engine->memory, bytes, GSCHED_CONTENTS_UNSPECIFIED)),
            .is_own = TRUE,
          };
        }
    }
}

void
gsched_tile_memory_clear (GschedTileMemory *memory)
{
  for (GschedTileSlot *slot = memory->slots; slot < memory->slots + GSCHED_TILE_SLOTS; slot++)
    {
      for (guint32 port = 0; port < memory->tiling->ports.len; port++)
        if (memory->tiling->ports.data[port].is_cut)
          gsched_extent_clear (&slot->ports[port].extent);
      g_free (slot->ports);
      g_free (slot->addresses);
      g_free (slot->staging);
    }

  GSCHED_EACH (replica, &memory->held)
    gsched_replica_unref (*replica);
  gsched_vector_clear (&memory->held);
  g_free (memory->pictures);
}

static gboolean
acquire_slot (GschedTransaction *transaction, GschedTileMemory *memory, GschedTileSlot *slot, GError **error)
{
  const GschedExecutable *executable = memory->executable;
  GschedRunBindings bindings = { .executable = executable, .addresses = slot->addresses };

  if (!gsched_run_bindings_acquire (transaction, &bindings, slot->ports, error))
    return FALSE;

  for (guint32 index = 0; index < executable->bases.len; index++)
    {
      const GschedBase *base = &executable->bases.data[index];
      GschedReplica *replica = slot->addresses[index].replica;
      GschedPool *staging;

      if (replica == NULL || is_whole_input (memory, base))
        continue;
      gsched_vector_push (&memory->held, gsched_replica_ref (replica));
      if (!is_cut (memory, base) || gsched_pool_is_mapped (base->pool))
        continue;

      staging = gsched_memory_manager_get_staging_pool (executable->engine->memory, base->pool->device);
      slot->staging[index] = gsched_replica_new (transaction, staging, replica->size, error);
      if (slot->staging[index] == NULL)
        return FALSE;
      gsched_vector_push (&memory->held, gsched_replica_ref (slot->staging[index]));
    }
  return TRUE;
}

static gboolean
acquire_picture (
    GschedTransaction *transaction, GschedTileMemory *memory, guint32 port, GschedExtent extent, GError **error)
{
  GschedAccess access = is_output (memory, port) ? GSCHED_ACCESS_WRITE : GSCHED_ACCESS_READ;
  GschedReplica *replica = gsched_storage_acquire_for_host (transaction, extent.storage, access, NULL);

  /* The slots may have left no room in the pool that it is in. */
  if (replica == NULL)
    replica = gsched_storage_acquire (transaction, extent.storage, &extent.storage->memory->pools[GSCHED_HOST],
                                      gsched_intent_for_access (access), error);
  if (replica == NULL)
    return gsched_blame_tensor (error, memory->executable->program->ports.data[port].name);

  /* The bytes must stay until the jobs have their own references, whatever else is acquired. */
  gsched_vector_push (&transaction->dropped, gsched_resource_ref (&replica->resource));
  memory->pictures[port] = gsched_replica_use (replica, extent.offset, extent.size, access, 0);
  return TRUE;
}

/* Takes the slots and the arenas out of the pools' accounts. */
static void
drop_own_replicas (GschedTransaction *transaction, GschedTileMemory *memory)
{
  const GschedExecutable *executable = memory->executable;

  for (const GschedTileSlot *slot = memory->slots; slot < memory->slots + GSCHED_TILE_SLOTS; slot++)
    for (guint32 index = 0; index < executable->bases.len; index++)
      {
        const GschedBase *base = &executable->bases.data[index];

        if (base->arena != NULL)
          gsched_storage_discard (transaction, base->arena);
        if (is_cut (memory, base))
          gsched_storage_discard (transaction, slot->ports[base->port].extent.storage);
        if (slot->staging[index] != NULL)
          gsched_replica_drop (transaction, slot->staging[index]);
      }
}

gboolean
gsched_tile_memory_acquire (GschedTransaction *transaction,
                            GschedTileMemory *memory,
                            const GschedPortBinding *ports,
                            GError **error)
{
  gboolean is_acquired = TRUE;

  /* The slots come first, since making room for them may move a picture to the host. */
  for (guint slot = 0; is_acquired && slot < GSCHED_TILE_SLOTS; slot++)
    is_acquired = acquire_slot (transaction, memory, &memory->slots[slot], error);
  for (guint32 port = 0; is_acquired && port < memory->tiling->ports.len; port++)
    if (memory->tiling->ports.data[port].is_cut && ports[port].extent.size > 0)
      is_acquired = acquire_picture (transaction, memory, port, ports[port].extent, error);

  if (!is_acquired)
    drop_own_replicas (transaction, memory);
  return is_acquired;
}

guint32
gsched_tile_memory_count_uses (const GschedTileMemory *memory)
{
  return memory->held.len + memory->tiling->ports.len + memory->executable->bases.len;
}

static void
add_callers_use (GschedResourceUse use, gboolean is_own, GschedJob *entry, GschedJob *exit)
{
  gboolean writes = use.access == GSCHED_ACCESS_WRITE;

  if (writes)
    use.flags = GSCHED_USE_ANNOUNCED | (is_own ? GSCHED_USE_OWN : 0);
  gsched_job_add_use (entry, use);

  /* The entry has checked the inputs. */
  use.flags |= writes ? GSCHED_USE_REPLACES : GSCHED_USE_UNCHECKED;
  gsched_job_add_use (exit, use);
}

void
gsched_tile_memory_add_uses (GschedTileMemory *memory,
                             const GschedPortBinding *ports,
                             GschedJob *entry,
                             GschedJob *exit)
{
  const GschedExecutable *executable = memory->executable;

  /* These may have to wait for their memory. */
  GSCHED_EACH (replica, &memory->held)
    gsched_job_add_use (entry, gsched_replica_use (*replica, 0, (*replica)->size, GSCHED_ACCESS_READ, 0));

  for (guint32 port = 0; port < memory->tiling->ports.len; port++)
    if (memory->pictures[port].size > 0)
      add_callers_use (memory->pictures[port], ports[port].is_own, entry, exit);

  for (guint32 index = 0; index < executable->bases.len; index++)
    {
      const GschedBase *base = &executable->bases.data[index];
      const GschedBaseAddress *address = &memory->slots[0].addresses[index];

      if (address->replica != NULL && is_whole_input (memory, base))
        add_callers_use (gsched_base_address_get_use (address, 0, ports[base->port].extent.size, GSCHED_ACCESS_READ),
                         FALSE, entry, exit);
    }
}

void
gsched_tile_memory_commit (GschedTransaction *transaction,
                           GschedTileMemory *memory,
                           const GschedPortBinding *ports,
                           GschedJob *join)
{
  for (guint32 port = 0; port < memory->tiling->ports.len; port++)
    if (memory->pictures[port].access == GSCHED_ACCESS_WRITE)
      gsched_storage_commit (transaction, ports[port].extent, gsched_use_get_replica (&memory->pictures[port]), join);

  /* This comes last, or a replica that the run needs could wait for the memory that the run itself holds. */
  drop_own_replicas (transaction, memory);
}

/* A replica in @pool with the memory of @replica, which must outlast it. */
static GschedReplica *
alias_new (const GschedReplica *replica, GschedPool *pool)
{
  GschedReplica *alias = gsched_replica_new_borrowed (pool, replica->size, &(GschedBorrowedMemory){ 0 });

  gsched_assert (!gsched_replica_is_image (replica));

  alias->resource.block = gsched_resource_get_block (&replica->resource, pool->device->index);
  alias->resource.offset = replica->resource.offset;
  return alias;
}

void
gsched_tile_memory_enter (GschedTileMemory *memory)
{
  const GschedExecutable *executable = memory->executable;

  for (guint32 index = 0; index < executable->bases.len; index++)
    {
      const GschedBase *base = &executable->bases.data[index];
      GschedReplica *replica = memory->slots[0].addresses[index].replica;
      GschedReplica *alias;

      if (replica == NULL || !is_whole_input (memory, base))
        continue;
      alias = alias_new (replica, base->pool);
      gsched_vector_push (&memory->held, alias);
      for (guint slot = 0; slot < GSCHED_TILE_SLOTS; slot++)
        memory->slots[slot].addresses[index].replica = alias;
    }
}

/* Where a position along a tiled dimension is on one axis of a port, whose whole length is @length. */
static gint64
scale (const GschedTileAxis *tiles, const GschedPortAxis *axis, gint64 length, guint64 position)
{
  if (position == tiles->total)
    return length;
  return (gint64) (position / tiles->step * axis->per_step);
}

/* The copy of all of an input's tile out of the picture, or that of an output's kept part into the picture. */
static gboolean
find_box (const GschedTileMemory *memory, guint32 tile, guint32 port, GschedBox *box, GError **error)
{
  const GschedTiledPort *whole = &memory->tiling->ports.data[port];
  const GschedArrayType *part = &memory->executable->program->ports.data[port].type;
  gint64 in_picture[GSCHED_MAX_RANK] = { 0 };
  gint64 in_tile[GSCHED_MAX_RANK] = { 0 };
  gint64 shape[GSCHED_MAX_RANK];

  for (guint index = 0; index < part->rank; index++)
    {
      const GschedPortAxis *axis = &whole->axes[index];
      gint64 length = whole->type.shape[index];
      const GschedTileAxis *tiles;
      GschedTileSpan span;

      shape[index] = part->shape[index];
      if (axis->dim == GSCHED_NONE)
        continue;

      tiles = &memory->tiling->dims.data[axis->dim].axis;
      span = gsched_tiling_get_span (memory->tiling, tile, axis->dim);
      in_picture[index] = scale (tiles, axis, length, span.origin);
      if (!is_output (memory, port))
        continue;
      in_tile[index] = scale (tiles, axis, length, span.kept_start) - in_picture[index];
      in_picture[index] += in_tile[index];
      shape[index] = scale (tiles, axis, length, span.kept_end) - in_picture[index];
    }

  if (is_output (memory, port))
    return gsched_box_init (box, part, in_tile, &whole->type, in_picture, shape, error);
  return gsched_box_init (box, &whole->type, in_picture, part, NULL, shape, error);
}

static GschedResourceUse
use_whole (GschedReplica *replica, GschedAccess access)
{
  return gsched_replica_use (replica, 0, replica->size, access, 0);
}

/* The copies of one base of one tile. */
typedef struct
{
  GschedTransaction *transaction;
  GschedResourceUse picture;
  GschedReplica *slot;
  GschedReplica *near; /* what the rows are copied to or from: the slot, or its twin in staging memory */
  GschedBox box;
  GschedJob *gate;
  GschedJob *join;
} Copy;

static gboolean
add_upload (const Copy *copy, GError **error)
{
  if (!gsched_add_box_transfer (copy->transaction, copy->picture, use_whole (copy->near, GSCHED_ACCESS_WRITE),
                                &copy->box, copy->gate, copy->join, error))
    return FALSE;
  if (copy->near == copy->slot)
    return TRUE;
  return gsched_add_transfer (copy->transaction, use_whole (copy->near, GSCHED_ACCESS_READ),
                              use_whole (copy->slot, GSCHED_ACCESS_WRITE), NULL, copy->join, error);
}

static gboolean
add_download (const Copy *copy, GError **error)
{
  if (copy->near != copy->slot &&
      !gsched_add_transfer (copy->transaction, use_whole (copy->slot, GSCHED_ACCESS_READ),
                            use_whole (copy->near, GSCHED_ACCESS_WRITE), NULL, copy->join, error))
    return FALSE;
  return gsched_add_box_transfer (copy->transaction, use_whole (copy->near, GSCHED_ACCESS_READ), copy->picture,
                                  &copy->box, copy->gate, copy->join, error);
}

gboolean
gsched_tile_memory_add_copies (GschedTransaction *transaction,
                               const GschedTileMemory *memory,
                               guint32 tile,
                               GschedRole role,
                               GschedJob *gate,
                               GschedJob *join,
                               GError **error)
{
  const GschedExecutable *executable = memory->executable;
  const GschedTileSlot *slot = gsched_tile_memory_get_slot (memory, tile);

  for (guint32 index = 0; index < executable->bases.len; index++)
    {
      const GschedBase *base = &executable->bases.data[index];
      Copy copy = { .transaction = transaction, .slot = slot->addresses[index].replica, .gate = gate, .join = join };
      GschedReplica *picture, *alias;
      gboolean is_added;

      if (!is_cut (memory, base) || gsched_program_get_port_role (executable->program, base->port) != role)
        continue;
      if (!find_box (memory, tile, base->port, &copy.box, error))
        return FALSE;
      if (copy.box.row_bytes == 0)
        continue;

      /* Each copy has an alias of its own, so that no list of a picture's users grows with the number of tiles. */
      picture = gsched_use_get_replica (&memory->pictures[base->port]);
      alias = alias_new (picture, picture->pool);
      copy.picture = memory->pictures[base->port];
      copy.picture.resource = &alias->resource;
      copy.near = slot->staging[index] != NULL ? slot->staging[index] : copy.slot;
      if (role == GSCHED_ROLE_INPUT)
        is_added = add_upload (&copy, error);
      else
        is_added = add_download (&copy, error);
      gsched_replica_drop (transaction, alias);
      if (!is_added)
        return FALSE;
    }
  return TRUE;
}
