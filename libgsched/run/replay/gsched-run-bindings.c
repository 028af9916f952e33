/* Binds a run's memory: checks the caller's buffers, and gets each base into the pool that the plan chose for it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/replay/gsched-run-bindings.h"

#include "run/memory/gsched-acquire.h"
#include "run/memory/gsched-bounce.h"

/* Up to this many written ports are each compared with all others, which costs less than sorting and allocates nothing.
 */
#define MAX_COMPARED_PORTS 32

static gboolean
check_port_overlap (const GschedPortBinding *ports, const GschedProgram *program, guint32 written, GError **error)
{
  const GschedExtent *mine = &ports[written].extent;

  for (guint32 other = 0; other < program->ports.len; other++)
    {
      const GschedExtent *theirs = &ports[other].extent;

      if (other == written || theirs->storage != mine->storage)
        continue;
      if (gsched_extents_overlap (*mine, *theirs))
        return gsched_fail (error, INVALID, "The plan writes “%s”, so its buffer must not overlap that of “%s”",
                            program->ports.data[written].name, program->ports.data[other].name);
    }
  return TRUE;
}

/* A buffer that was made for this run overlaps nothing. */
static gboolean
needs_check (const GschedPortBinding *ports, const GschedProgram *program, guint32 port)
{
  return program->ports.data[port].is_written && !ports[port].is_own;
}

static int
compare_starts (gconstpointer a, gconstpointer b, gpointer data)
{
  const GschedPortBinding *ports = data;
  const GschedExtent *first = &ports[*(const guint32 *) a].extent;
  const GschedExtent *second = &ports[*(const guint32 *) b].extent;

  if (first->storage != second->storage)
    return GSCHED_COMPARE ((guintptr) first->storage, (guintptr) second->storage);
  return GSCHED_COMPARE (first->offset, second->offset);
}

/* A written port whose span meets another's, or GSCHED_NONE. It goes through the ports in the order of their starts. */
static guint32
find_overlap_by_sorting (const GschedPortBinding *ports, const GschedProgram *program)
{
  g_autofree guint32 *order = g_new (guint32, program->ports.len);
  const GschedExtent *farthest = NULL; /* of the ports so far in this storage, the one that ends last */
  guint32 farthest_port = GSCHED_NONE;
  guint32 count = 0;

  for (guint32 port = 0; port < program->ports.len; port++)
    if (ports[port].extent.size > 0)
      order[count++] = port;
  g_qsort_with_data (order, (int) count, sizeof *order, compare_starts, (gpointer) ports);

  /* A written port that has passed ends after all before it, so it stays the farthest until it is left behind. */
  for (guint32 i = 0; i < count; i++)
    {
      const GschedExtent *extent = &ports[order[i]].extent;
      guint64 end = farthest != NULL && farthest->storage == extent->storage ? gsched_extent_get_end (*farthest) : 0;

      if (extent->offset < end && needs_check (ports, program, farthest_port))
        return farthest_port;
      if (extent->offset < end && needs_check (ports, program, order[i]))
        return order[i];
      if (gsched_extent_get_end (*extent) > end)
        {
          farthest = extent;
          farthest_port = order[i];
        }
    }
  return GSCHED_NONE;
}

/* Ports are compared only once some spans are known to meet. That is an error, unless they are strided. */
static gboolean
check_many_ports (const GschedPortBinding *ports, const GschedProgram *program, GError **error)
{
  guint32 suspect = find_overlap_by_sorting (ports, program);

  if (suspect == GSCHED_NONE)
    return TRUE;
  if (!check_port_overlap (ports, program, suspect, error))
    return FALSE;

  for (guint32 port = 0; port < program->ports.len; port++)
    if (needs_check (ports, program, port) && !check_port_overlap (ports, program, port, error))
      return FALSE;
  return TRUE;
}

gboolean
gsched_port_bindings_check_overlap (const GschedPortBinding *ports, const GschedProgram *program, GError **error)
{
  guint32 written[MAX_COMPARED_PORTS + 1];
  guint32 count = 0;

  for (guint32 port = 0; port < program->ports.len && count <= MAX_COMPARED_PORTS; port++)
    if (needs_check (ports, program, port))
      written[count++] = port;

  if (count > MAX_COMPARED_PORTS)
    return check_many_ports (ports, program, error);

  for (guint32 i = 0; i < count; i++)
    if (!check_port_overlap (ports, program, written[i], error))
      return FALSE;
  return TRUE;
}

static GschedExtent
find_extent (const GschedExecutable *executable, const GschedPortBinding *ports, const GschedBase *base)
{
  GschedStorage *whole = base->arena != NULL ? base->arena : executable->constants[base->port];

  if (whole == NULL)
    return ports[base->port].extent;
  return (GschedExtent){ .storage = whole, .size = whole->size };
}

static gboolean
is_written_port (const GschedExecutable *executable, const GschedBase *base)
{
  return base->arena == NULL && executable->program->ports.data[base->port].is_written;
}

static gboolean
acquire_base (GschedTransaction *transaction,
              GschedRunBindings *bindings,
              const GschedPortBinding *ports,
              guint32 index,
              GError **error)
{
  const GschedBase *base = &bindings->executable->bases.data[index];
  GschedExtent extent = find_extent (bindings->executable, ports, base);
  GschedAccess access = is_written_port (bindings->executable, base) ? GSCHED_ACCESS_WRITE : GSCHED_ACCESS_READ;
  GschedReplica *replica;

  if (extent.size == 0)
    return TRUE;
  if (base->image != NULL && !gsched_extent_check_image (&extent, error))
    return FALSE;
  if (extent.offset % base->alignment != 0)
    return gsched_fail (error, UNSUPPORTED, "Its slice starts at byte %" PRIu64 ", and %s needs a multiple of %" PRIu64,
                        extent.offset, base->pool->device->id, base->alignment);
  if (!gsched_propagate_copy (error, base->pool->device->failure))
    return FALSE;

  if (base->image != NULL)
    replica = gsched_storage_acquire_image (transaction, extent.storage, base->pool, base->image, access, error);
  else
    replica =
        gsched_storage_acquire (transaction, extent.storage, base->pool, gsched_intent_for_access (access), error);
  if (replica == NULL)
    return FALSE;

  extent.storage->last_pool = base->pool;
  bindings->addresses[index] = (GschedBaseAddress){ .replica = replica, .offset = extent.offset };
  return TRUE;
}

gboolean
gsched_run_bindings_acquire (GschedTransaction *transaction,
                             GschedRunBindings *bindings,
                             const GschedPortBinding *ports,
                             GError **error)
{
  const GschedExecutable *executable = bindings->executable;

  /* All are reserved first, so that making room for one base does not evict a later one. */
  GSCHED_EACH (base, &executable->bases)
    gsched_storage_reserve (transaction, find_extent (executable, ports, base).storage, base->pool, base->image);

  for (guint32 index = 0; index < executable->bases.len; index++)
    {
      const GschedBase *base = &executable->bases.data[index];

      if (acquire_base (transaction, bindings, ports, index, error))
        continue;
      if (base->arena != NULL)
        return gsched_fail_in (error, "The plan's temporaries: ");
      return gsched_fail_in (error, "Tensor “%s”: ", executable->program->ports.data[base->port].name);
    }
  return TRUE;
}

void
gsched_run_bindings_commit (GschedTransaction *transaction,
                            const GschedRunBindings *bindings,
                            const GschedPortBinding *ports,
                            GschedJob *join)
{
  const GschedExecutable *executable = bindings->executable;

  for (guint32 index = 0; index < executable->bases.len; index++)
    {
      const GschedBase *base = &executable->bases.data[index];

      if (is_written_port (executable, base))
        gsched_storage_commit (transaction, find_extent (executable, ports, base), bindings->addresses[index].replica,
                               join);
    }
}
