/* Runs work on copies of its arguments. The copies in and out are ordered with other work by the arguments' bytes.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/memory/gsched-bounce.h"

#include "run/memory/gsched-host-access.h"

/* The candidates that have one and the same extent, and so can share a bounce buffer. */
typedef struct
{
  GschedExtent extent; /* holds a reference once it has a @buffer */
  guint32 first;       /* in @order */
  guint32 count;
  gboolean is_written;
  gboolean has_alias;    /* it shares bytes with another, and one of the two is written */
  GschedStorage *buffer; /* NULL while it has none; the candidates hold it */
} Argument;

struct _GschedBounces
{
  const GschedBounceRequest *request;
  GschedIndices order;           /* the candidates that have bytes, by storage and start */
  GSCHED_VECTOR (Argument) args; /* in that order */
};

static int
compare_extents (const GschedExtent *a, const GschedExtent *b)
{
  const guint64 left[] = { (guintptr) a->storage, a->offset, a->size, a->row_bytes, a->row_stride };
  const guint64 right[] = { (guintptr) b->storage, b->offset, b->size, b->row_bytes, b->row_stride };

  for (gsize i = 0; i < G_N_ELEMENTS (left); i++)
    if (left[i] != right[i])
      return GSCHED_COMPARE (left[i], right[i]);
  return 0;
}

static int
compare_candidates (gconstpointer a, gconstpointer b, gpointer data)
{
  const GschedBounceCandidate *candidates = data;

  return compare_extents (candidates[*(const guint32 *) a].extent, candidates[*(const guint32 *) b].extent);
}

static void
find_arguments (GschedBounces *self)
{
  const GschedBounceCandidate *candidates = self->request->candidates;

  for (guint32 i = 0; i < self->request->count; i++)
    if (candidates[i].extent->size > 0)
      gsched_vector_push (&self->order, i);
  g_qsort_with_data (self->order.data, (int) self->order.len, sizeof (guint32), compare_candidates,
                     (gpointer) candidates);

  for (guint32 i = 0; i < self->order.len; i++)
    {
      const GschedBounceCandidate *candidate = &candidates[self->order.data[i]];

      if (i == 0 || compare_extents (&gsched_vector_last (&self->args)->extent, candidate->extent) != 0)
        gsched_vector_push (&self->args, (Argument){ .extent = *candidate->extent, .first = i });
      gsched_vector_last (&self->args)->count++;
      gsched_vector_last (&self->args)->is_written |= candidate->is_written;
    }
}

/* Marks those of one storage's arguments whose spans meet, in O(count). Both arrays are indexed by is_written. */
static void
mark_meeting_spans (Argument *args, guint32 count)
{
  guint64 last_ends[2] = { 0, 0 };
  guint64 next_starts[2] = { G_MAXUINT64, G_MAXUINT64 };

  for (Argument *arg = args; arg < args + count; arg++)
    {
      guint64 end = arg->is_written ? MAX (last_ends[FALSE], last_ends[TRUE]) : last_ends[TRUE];

      arg->has_alias = arg->extent.offset < end;
      last_ends[arg->is_written] = MAX (last_ends[arg->is_written], gsched_extent_get_end (arg->extent));
    }
  for (guint32 i = count; i-- > 0;)
    {
      Argument *arg = &args[i];
      guint64 start = arg->is_written ? MIN (next_starts[FALSE], next_starts[TRUE]) : next_starts[TRUE];

      arg->has_alias |= start < gsched_extent_get_end (arg->extent);
      next_starts[arg->is_written] = arg->extent.offset;
    }
}

static gboolean
shares_written_bytes (const Argument *arg, const Argument *args, guint32 count)
{
  for (const Argument *other = args; other < args + count; other++)
    if (other != arg && (arg->is_written || other->is_written) && gsched_extents_overlap (arg->extent, other->extent))
      return TRUE;
  return FALSE;
}

static void
mark_aliases (GschedBounces *self)
{
  for (guint32 first = 0, count; first < self->args.len; first += count)
    {
      Argument *args = &self->args.data[first];

      for (count = 1; first + count < self->args.len; count++)
        if (args[count].extent.storage != args->extent.storage)
          break;
      mark_meeting_spans (args, count);

      /* The spans of two rectangles side by side meet, though their rows do not. */
      for (Argument *arg = args; arg < args + count; arg++)
        if (arg->has_alias && gsched_extent_is_strided (arg->extent))
          arg->has_alias = shares_written_bytes (arg, args, count);
    }
}

/* Gives the argument's candidates a new storage, and fills that. */
static gboolean
bounce (const GschedBounces *self, Argument *arg, GError **error)
{
  const GschedBounceRequest *request = self->request;
  GschedStorage *storage = gsched_storage_ref (arg->extent.storage);
  g_autoptr (GschedStorage) buffer =
      gsched_storage_new (storage->memory, arg->extent.size, GSCHED_CONTENTS_UNSPECIFIED);
  g_autoptr (GschedJob) copy = NULL;

  arg->buffer = buffer;
  for (guint32 i = arg->first; i < arg->first + arg->count; i++)
    {
      GschedExtent *extent = request->candidates[self->order.data[i]].extent;

      gsched_extent_clear (extent);
      *extent = gsched_storage_get_extent (gsched_storage_ref (buffer));
    }

  /* The copy back could not refuse the work any more. */
  if (arg->is_written && !gsched_storage_check_writable (storage, error))
    return FALSE;
  copy = gsched_extent_copy (arg->extent, gsched_storage_get_extent (buffer),
                             gsched_storage_is_volatile (storage) ? request->gate : NULL, request->priority, error);
  return copy != NULL;
}

static gboolean
bounce_strided (const GschedBounces *self, GError **error)
{
  GSCHED_EACH (arg, &self->args)
    if (gsched_extent_is_strided (arg->extent) && arg->has_alias)
      return gsched_fail (error, INVALID,
                          "A buffer with a row stride overlaps another argument in part, and one of them is written");

  GSCHED_EACH (arg, &self->args)
    if (gsched_extent_is_strided (arg->extent) && !bounce (self, arg, error))
      return FALSE;
  return TRUE;
}

static gboolean
retry_with_slices (const GschedBounces *self, const GError *cause, GError **error)
{
  gboolean may_help = g_error_matches (cause, GSCHED_ERROR, GSCHED_ERROR_NO_MEMORY) ||
                      g_error_matches (cause, GSCHED_ERROR, GSCHED_ERROR_UNSUPPORTED);
  guint32 n_slices = 0;

  GSCHED_EACH (arg, &self->args)
    {
      /* Arguments that alias must go on seeing each other's writes. */
      if (!may_help || arg->buffer != NULL || arg->has_alias || arg->extent.size == arg->extent.storage->size)
        continue;
      if (!bounce (self, arg, error))
        return FALSE;
      n_slices++;
    }

  if (n_slices == 0)
    return gsched_propagate_copy (error, cause);
  return self->request->attempt (self->request->data, self, error);
}

static gboolean
run (const GschedBounces *self, const GError *cause, GError **error)
{
  g_autoptr (GError) own_cause = NULL;

  if (cause != NULL)
    return retry_with_slices (self, cause, error);

  if (!bounce_strided (self, error))
    return FALSE;
  if (self->request->attempt (self->request->data, self, &own_cause))
    return TRUE;
  return retry_with_slices (self, own_cause, error);
}

gboolean
gsched_run_on_bounce_buffers (const GschedBounceRequest *request, const GError *cause, GError **error)
{
  GschedBounces self = { .request = request };
  gboolean succeeded;

  find_arguments (&self);
  mark_aliases (&self);
  succeeded = run (&self, cause, error);

  GSCHED_EACH (arg, &self.args)
    if (arg->buffer != NULL)
      gsched_extent_clear (&arg->extent);
  gsched_vector_clear (&self.args);
  gsched_vector_clear (&self.order);
  return succeeded;
}

void
gsched_bounces_copy_back (const GschedBounces *bounces, GschedJobGroup *group, GschedJob *join)
{
  GSCHED_EACH (arg, &bounces->args)
    if (arg->buffer != NULL && arg->is_written)
      gsched_extent_copy_back (gsched_storage_get_extent (arg->buffer), arg->extent, bounces->request->priority, group,
                               join);
}

gboolean
gsched_extent_check_image (const GschedExtent *extent, GError **error)
{
  if (extent->size == 0 || extent->size == extent->storage->size)
    return TRUE;
  return gsched_fail (error, UNSUPPORTED,
                      "A slice is copied to become an image, which cannot be done for this slice of a buffer that "
                      "another argument overlaps");
}
