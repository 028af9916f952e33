/* Tabulates how far each tap moves the address and the bounds of a window, and adds that to those of each row.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "codegen/cpu/gsched-cpu-taps.h"

/* Enough for a 9 × 9 window on three planes, in which each element is a tap. */
#define MAX_TAPS 256
/* A kernel keeps one run of padding. */
#define MAX_PADDED_RUN 8192

struct _GschedTapTable
{
  const GschedCpuWindow *window;
  gint64 n_taps;
  guint8 *padding; /* it lies behind @offsets */

  /* By affine of the window: the least and the greatest offset. */
  gint64 lowest[GSCHED_MAX_PATCH_AFFINES];
  gint64 highest[GSCHED_MAX_PATCH_AFFINES];
  gint64 offsets[]; /* by affine, and then by tap. Those of the address are in bytes */
};

static gboolean
is_run (const GschedCpuWindow *window, const GschedKernelIr *kernel, GschedAxes axes)
{
  for (guint i = 0; axes.first < axes.past && i < window->n_affines; i++)
    {
      /* The first affine is the address. The others are bounds, which must not change along a run. */
      gint64 wanted = i == 0 ? 1 : 0;
      gint64 stride;

      if (!gsched_axes_find_stride (kernel, axes, window->affines[i], &stride) || stride != wanted)
        return FALSE;
    }
  return TRUE;
}

GschedAxes
gsched_tap_table_find_run (const GschedCpuWindow *window, const GschedKernelIr *kernel, GschedAxes inner)
{
  while (!is_run (window, kernel, inner))
    inner.first++;
  return inner;
}

/* Returns FALSE if the offsets are so large that arithmetic on them might wrap round. */
static gboolean
tabulate (GschedTapTable *self, const GschedKernelIr *kernel, GschedAxes taps, guint affine)
{
  const GschedAffine *source = self->window->affines[affine];
  gint64 *offsets = self->offsets + affine * self->n_taps;
  GschedCpuCursor cursor;

  gsched_cursor_init (&cursor, kernel);
  for (gint64 tap = 0; tap < self->n_taps; tap++)
    {
      gsched_cursor_seek (&cursor, taps, tap);
      offsets[tap] = (gint64) (gsched_cursor_evaluate (&cursor, source) - source->offset);
      if (offsets[tap] < G_MININT32 || offsets[tap] > G_MAXINT32)
        return FALSE;
      if (affine == 0)
        offsets[tap] *= self->window->element_size;
      self->lowest[affine] = MIN (self->lowest[affine], offsets[tap]);
      self->highest[affine] = MAX (self->highest[affine], offsets[tap]);
    }
  return TRUE;
}

GschedTapTable *
gsched_tap_table_new (const GschedCpuWindow *window, const GschedKernelIr *kernel, GschedAxes taps, GschedAxes run)
{
  gint64 n_taps = gsched_axes_count (kernel, taps);
  GschedLaneRect padding = { .n_rows = 1 };
  g_autofree GschedTapTable *self = NULL;
  gsize size;

  /* Narrower elements must be converted. */
  if (window == NULL || window->element_size < (gint64) sizeof (guint32) || !is_run (window, kernel, run))
    return NULL;
  if (window->n_affines > 1)
    padding.n_columns = gsched_axes_count (kernel, run);
  if (n_taps > MAX_TAPS || padding.n_columns > MAX_PADDED_RUN)
    return NULL;

  size = sizeof *self + window->n_affines * n_taps * sizeof *self->offsets;
  self = g_malloc0 (size + GSCHED_VECTOR_BYTES + padding.n_columns * window->element_size);
  self->window = window;
  self->n_taps = n_taps;
  self->padding = gsched_align_to_vector ((guint8 *) self + size);
  window->loops->copy (self->padding, &window->fill, window->type, &padding);

  for (guint affine = 0; affine < window->n_affines; affine++)
    if (!tabulate (self, kernel, taps, affine))
      return NULL;
  return g_steal_pointer (&self);
}

/* For the rows of one patch: points the taps that break a bound at the padding. Few rows have any. */
static void
apply_bound (const GschedTapTable *self, const GschedPatch *patch, guint affine, GschedAxisSpan taps, gconstpointer *to)
{
  const gint64 *offsets = self->offsets + affine * self->n_taps + taps.first;
  guint64 length = self->window->lengths[affine];
  guint64 lowest = self->lowest[affine];
  guint64 highest = self->highest[affine];
  guint64 stride = patch->rows.strides[affine];
  guint64 index = gsched_patch_get_start (patch, affine);
  gconstpointer padding = self->padding;

  for (gint64 n_left = patch->rows.count; n_left > 0; n_left--, index += stride, to += taps.count)
    if (index + lowest >= length || index + highest >= length)
      for (gint64 tap = 0; tap < taps.count; tap++)
        to[tap] = index + offsets[tap] < length ? to[tap] : padding;
}

/* The address of a tap in the padding need not be valid, so it is found as an integer. */
static void
point_inside (
    const GschedTapTable *self, const GschedPatch *patch, guintptr base, GschedAxisSpan taps, gconstpointer *to)
{
  const gint64 *restrict offsets = self->offsets + taps.first;
  guint64 size = self->window->element_size;
  guintptr address = base + gsched_patch_get_start (patch, 0) * size;
  guintptr stride = patch->rows.strides[0] * size;

  for (gint64 n_left = patch->rows.count; n_left > 0; n_left--, address += stride, to += taps.count)
    for (gint64 tap = 0; tap < taps.count; tap++)
      to[tap] = (gconstpointer) (guintptr) (address + offsets[tap]); /* NOLINT(performance-no-int-to-ptr) */
}

void
gsched_tap_table_point (const GschedTapTable *self,
                        GschedCpuCursor *cursor,
                        gpointer const *arguments,
                        GschedAxisSpan rows,
                        GschedAxisSpan taps,
                        gint64 skip,
                        gconstpointer *starts)
{
  const GschedCpuWindow *window = self->window;
  guintptr base = (guintptr) arguments[window->argument] + skip * window->element_size;
  GschedPatch patch;

  gsched_assert (taps.first + taps.count <= self->n_taps);

  gsched_cursor_enter (cursor, &(GschedLaneBlock){ .rows = rows, .columns = GSCHED_ONE_ROW });
  gsched_patch_begin (&patch, cursor, window->affines, window->n_affines);
  do
    {
      gconstpointer *to = starts + patch.rows.first * taps.count;

      point_inside (self, &patch, base, taps, to);
      for (guint affine = 1; affine < window->n_affines; affine++)
        apply_bound (self, &patch, affine, taps, to);
    }
  while (gsched_patch_next (&patch));
}
