/* Treats each row of a strided use as a use of its own, where there are failed ranges.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/job/gsched-strided-use.h"

/* A failed range takes some 200 bytes. With more rows than any picture has, the bytes between them fail too. */
#define MAX_FAILED_ROWS 65536

static guint64
count_rows (const GschedJob *job)
{
  return gsched_box_count_rows (&((const GschedBoxJob *) job)->box);
}

static GschedResourceUse
get_row (const GschedJob *job, const GschedResourceUse *use, guint64 index)
{
  const GschedBox *box = &((const GschedBoxJob *) job)->box;
  GschedResourceUse row = *use;
  guint64 offsets[GSCHED_BOX_N_SIDES];

  gsched_assert (use == &job->uses[GSCHED_BOX_FROM] || use == &job->uses[GSCHED_BOX_TO]);

  gsched_box_locate_row (box, index, offsets);
  row.offset += offsets[use - job->uses];
  row.size = box->row_bytes;
  row.flags &= ~GSCHED_USE_STRIDED;
  return row;
}

gboolean
gsched_strided_use_check (const GschedJob *job, const GschedResourceUse *use, GError **error)
{
  if (gsched_use_check (use, NULL))
    return TRUE;

  for (guint64 i = 0; i < count_rows (job); i++)
    {
      GschedResourceUse row = get_row (job, use, i);

      if (!gsched_use_check (&row, error))
        return FALSE;
    }
  return TRUE;
}

void
gsched_strided_use_begin (const GschedJob *job, const GschedResourceUse *use)
{
  gsched_assert (!(use->flags & GSCHED_USE_CARRIES));

  for (guint64 i = 0; i < count_rows (job); i++)
    {
      GschedResourceUse row = get_row (job, use, i);

      gsched_use_begin (&row, NULL);
      if (!use->resource->has_failed_ranges || !(use->flags & (GSCHED_USE_REPLACES | GSCHED_USE_RECOVERS)))
        return;
    }
}

void
gsched_strided_use_mark_failed (const GschedJob *job, const GschedResourceUse *use, gboolean is_intact)
{
  if (count_rows (job) > MAX_FAILED_ROWS)
    {
      gsched_use_mark_failed (use, job->error, is_intact);
      return;
    }

  for (guint64 i = 0; i < count_rows (job); i++)
    {
      GschedResourceUse row = get_row (job, use, i);

      gsched_use_mark_failed (&row, job->error, is_intact);
    }
}
