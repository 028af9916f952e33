/* An interval map in a sorted array. An access costs a binary search plus the spans and readers that it meets.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "base/gsched-hazards.h"

static gpointer
hold (const GschedHazardClass *klass, gpointer user)
{
  if (user != NULL && klass->ref != NULL)
    klass->ref (user);
  return user;
}

static void
drop (const GschedHazardClass *klass, gpointer user)
{
  if (user != NULL && klass->unref != NULL)
    klass->unref (user);
}

static void
forget_users (GschedSpan *span, const GschedHazardClass *klass)
{
  drop (klass, g_steal_pointer (&span->writer));
  GSCHED_EACH (reader, &span->readers)
    drop (klass, *reader);
  span->readers.len = 0;
}

/* The first span that ends after @position. */
static guint32
search (const GschedHazards *hazards, guint64 position)
{
  guint32 low = 0, high = hazards->len;

  while (low < high)
    {
      guint32 middle = low + (high - low) / 2;

      if (hazards->data[middle].end <= position)
        low = middle + 1;
      else
        high = middle;
    }
  return low;
}

static GschedSpan *
insert (GschedHazards *hazards, guint32 index, guint64 start, guint64 end)
{
  /* Most maps only ever have one span. */
  if (hazards->capacity == 0)
    *hazards = (GschedHazards){ g_new (GschedSpan, 1), 0, 1 };
  gsched_vector_push (hazards, (GschedSpan){ 0 });
  memmove (&hazards->data[index + 1], &hazards->data[index], (hazards->len - 1 - index) * sizeof (GschedSpan));
  hazards->data[index] = (GschedSpan){ .start = start, .end = end };
  return &hazards->data[index];
}

static void
split (GschedHazards *hazards, const GschedHazardClass *klass, guint32 index, guint64 position)
{
  GschedSpan *right = insert (hazards, index + 1, position, hazards->data[index].end);
  GschedSpan *left = right - 1;

  left->end = position;
  right->writer = hold (klass, left->writer);
  GSCHED_EACH (reader, &left->readers)
    gsched_vector_push (&right->readers, hold (klass, *reader));
}

/* Makes spans cover exactly the bytes from @start to @end. Returns the index past the last of them. */
static guint32
cover (GschedHazards *hazards, const GschedHazardClass *klass, guint64 start, guint64 end, guint32 *first)
{
  guint32 index = search (hazards, start);

  if (index < hazards->len && hazards->data[index].start < start)
    split (hazards, klass, index++, start);

  *first = index;
  for (guint64 at = start; at < end; at = hazards->data[index++].end)
    {
      guint64 next = index < hazards->len ? MIN (hazards->data[index].start, end) : end;

      if (next > at)
        insert (hazards, index, at, next);
      else if (hazards->data[index].end > end)
        split (hazards, klass, index, end);
    }
  return index;
}

static void
add_reader (GschedSpan *span, const GschedHazardClass *klass, gpointer user)
{
  if (span->readers.len > 0 && *gsched_vector_last (&span->readers) == user)
    return;

  if (klass->has_ended != NULL && span->readers.len > 0 && span->readers.len == span->readers.capacity)
    {
      guint32 kept = 0;

      GSCHED_EACH (reader, &span->readers)
        {
          if (klass->has_ended (*reader))
            drop (klass, *reader);
          else
            span->readers.data[kept++] = *reader;
        }
      /* Growing when little was dropped keeps these sweeps to a constant cost for each reader. */
      if (kept > span->readers.len / 2)
        span->readers.data =
            gsched_vector_grow (span->readers.data, span->readers.len, &span->readers.capacity, sizeof (gpointer));
      span->readers.len = kept;
    }
  gsched_vector_push (&span->readers, hold (klass, user));
}

/* Replaces the spans from @first up to @past by one that @user wrote. */
static void
overwrite (GschedHazards *hazards, const GschedHazardClass *klass, guint32 first, guint32 past, gpointer user)
{
  GschedSpan *spans = hazards->data;

  for (guint32 i = first; i < past; i++)
    {
      forget_users (&spans[i], klass);
      if (i > first)
        gsched_vector_clear (&spans[i].readers);
    }
  spans[first].end = spans[past - 1].end;
  spans[first].writer = hold (klass, user);
  if (past > first + 1)
    memmove (&spans[first + 1], &spans[past], (hazards->len - past) * sizeof *spans);
  hazards->len -= past - first - 1;
}

void
gsched_hazards_access (GschedHazards *hazards,
                       const GschedHazardClass *klass,
                       guint64 start,
                       guint64 size,
                       GschedAccess access,
                       gpointer user,
                       gpointer data)
{
  guint32 first, past;

  if (size == 0 || access == GSCHED_ACCESS_NONE)
    return;

  past = cover (hazards, klass, start, start + size, &first);
  for (guint32 i = first; i < past; i++)
    {
      GschedSpan *span = &hazards->data[i];

      if (span->writer != NULL && span->writer != user)
        klass->follow (user, span->writer, span->end - span->start, data);
      if (!(access & GSCHED_ACCESS_WRITE))
        {
          add_reader (span, klass, user);
          continue;
        }
      GSCHED_EACH (reader, &span->readers)
        if (*reader != user)
          klass->follow (user, *reader, 0, data);
    }
  if (access & GSCHED_ACCESS_WRITE)
    overwrite (hazards, klass, first, past, user);
}

void
gsched_hazards_clear (GschedHazards *hazards, const GschedHazardClass *klass)
{
  GSCHED_EACH (span, hazards)
    {
      forget_users (span, klass);
      gsched_vector_clear (&span->readers);
    }
  gsched_vector_clear (hazards);
}
