/* Binds a run's memory: checks the caller's buffers, and gets each base into the pool that the plan chose for it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/replay/gsched-run-bindings.h"

#include "run/memory/gsched-acquire.h"

static gboolean
check_port_overlap (const GschedPortBinding *ports, const GschedProgram *program, guint32 written, GError **error)
{
  const GschedExtent *mine = &ports[written].extent;

  for (guint32 other = 0; other < program->ports.len; other++)
    {
      const GschedExtent *theirs = &ports[other].extent;

      if (other == written || theirs->storage != mine->storage)
        continue;
      if (gsched_ranges_overlap (mine->offset, mine->size, theirs->offset, theirs->size))
        return gsched_fail (error, INVALID, "The plan writes “%s”, so its buffer must not overlap that of “%s”",
                            program->ports.data[written].name, program->ports.data[other].name);
    }
  return TRUE;
}

gboolean
gsched_port_bindings_check_overlap (const GschedPortBinding *ports, const GschedProgram *program, GError **error)
{
  for (guint32 port = 0; port < program->ports.len; port++)
    {
      /* A buffer that was made for this run overlaps nothing. */
      if (!program->ports.data[port].is_written || ports[port].is_own)
        continue;
      if (!check_port_overlap (ports, program, port, error))
        return FALSE;
    }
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
  GschedIntent intent = is_written_port (bindings->executable, base) ? GSCHED_INTENT_WRITE : GSCHED_INTENT_READ;
  GschedReplica *replica;

  if (extent.size == 0)
    return TRUE;
  if (extent.offset % base->alignment != 0)
    return gsched_fail (
        error, UNSUPPORTED,
        "Its slice starts at byte %" G_GUINT64_FORMAT
        ", and minStorageBufferOffsetAlignment or minUniformBufferOffsetAlignment on %s is %" G_GUINT64_FORMAT,
        extent.offset, base->pool->device->id, base->alignment);
  if (!gsched_propagate_copy (error, base->pool->device->failure))
    return FALSE;

  replica = gsched_storage_acquire (transaction, extent.storage, base->pool, intent, error);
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
    gsched_storage_reserve (transaction, find_extent (executable, ports, base).storage, base->pool);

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
