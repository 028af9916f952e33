/* Keeps a hazard map as a sorted array of spans.
 *
 * An access costs a binary search, plus the spans and readers that it meets, plus moving the later spans if it adds or
 * removes one.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "base/gsched-hazards.h"

static gpointer
ref_user (const GschedHazardClass *klass, gpointer user)
{
  if (user != NULL && klass->ref != NULL)
    klass->ref (user);
  return user;
}

static void
unref_user (const GschedHazardClass *klass, gpointer user)
{
  if (user != NULL && klass->unref != NULL)
    klass->unref (user);
}

static void
forget_users (GschedSpan *span, const GschedHazardClass *klass)
{
  unref_user (klass, g_steal_pointer (&span->writer));
  GSCHED_EACH (reader, &span->readers)
    unref_user (klass, *reader);
  span->readers.len = 0;
}

/* The index of the first span that ends after @position, or the count of spans if none does. */
static guint32
find_span (const GschedHazards *hazards, guint64 position)
{
  guint32 low = 0;
  guint32 high = hazards->len;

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

/* Adds a span without users at @index. Pointers to other spans become invalid. */
static GschedSpan *
insert_span (GschedHazards *hazards, guint32 index, guint64 start, guint64 end)
{
  gsched_assert (start < end);
  gsched_assert (index <= hazards->len);
  gsched_assert (index == hazards->len || end <= hazards->data[index].start);

  /* Most maps only ever have one span, so the first gets no room to spare. */
  if (hazards->capacity == 0)
    *hazards = (GschedHazards){ .data = g_new (GschedSpan, 1), .capacity = 1 };
  gsched_vector_push (hazards, (GschedSpan){ 0 });
  memmove (&hazards->data[index + 1], &hazards->data[index], (hazards->len - 1 - index) * sizeof (GschedSpan));
  hazards->data[index] = (GschedSpan){ .start = start, .end = end };
  return &hazards->data[index];
}

/* Cuts the span at @index in two at @position. Both parts keep its users. */
static void
split_span (GschedHazards *hazards, const GschedHazardClass *klass, guint32 index, guint64 position)
{
  GschedSpan *right = insert_span (hazards, index + 1, position, hazards->data[index].end);
  GschedSpan *left = right - 1;

  gsched_assert (left->start < position);
  left->end = position;
  right->writer = ref_user (klass, left->writer);
  GSCHED_EACH (reader, &left->readers)
    gsched_vector_push (&right->readers, ref_user (klass, *reader));
}

/* Splits spans and fills gaps, until whole spans cover exactly the bytes from @start to @end. Sets @first to the index
 * of the first of them, and returns the index past the last. */
static guint32
cover (GschedHazards *hazards, const GschedHazardClass *klass, guint64 start, guint64 end, guint32 *first)
{
  guint32 index = find_span (hazards, start);
  guint64 covered_to = start;

  if (index < hazards->len && hazards->data[index].start < start)
    {
      split_span (hazards, klass, index, start);
      index++;
    }

  *first = index;
  while (covered_to < end)
    {
      guint64 gap_end = index < hazards->len ? MIN (hazards->data[index].start, end) : end;

      if (gap_end > covered_to)
        insert_span (hazards, index, covered_to, gap_end);
      else if (hazards->data[index].end > end)
        split_span (hazards, klass, index, end);

      gsched_assert (hazards->data[index].start == covered_to);
      covered_to = hazards->data[index].end;
      index++;
    }

  gsched_assert (covered_to == end);
  return index;
}

/* Bytes that are only ever read, such as weights, would otherwise gather readers without end. */
static void
forget_ended_readers (GschedSpan *span, const GschedHazardClass *klass)
{
  guint32 n_kept = 0;

  GSCHED_EACH (reader, &span->readers)
    {
      if (klass->has_ended (*reader))
        unref_user (klass, *reader);
      else
        span->readers.data[n_kept++] = *reader;
    }

  /* If few have gone, the list would soon be full again. Growing it keeps the cost for each reader constant. */
  if (n_kept > span->readers.len / 2)
    span->readers.data =
        gsched_vector_grow (span->readers.data, span->readers.len, &span->readers.capacity, sizeof (gpointer));
  span->readers.len = n_kept;
}

static void
add_reader (GschedSpan *span, const GschedHazardClass *klass, gpointer user)
{
  gboolean has_readers = span->readers.len > 0;
  gboolean is_full = has_readers && span->readers.len == span->readers.capacity;

  if (has_readers && *gsched_vector_last (&span->readers) == user)
    return;

  if (is_full && klass->has_ended != NULL)
    forget_ended_readers (span, klass);
  gsched_vector_push (&span->readers, ref_user (klass, user));
}

/* Replaces the spans from @first up to @past by one that @user wrote. */
static void
overwrite (GschedHazards *hazards, const GschedHazardClass *klass, guint32 first, guint32 past, gpointer user)
{
  GschedSpan *spans = hazards->data;

  gsched_assert (first < past && past <= hazards->len);

  /* The first span is kept, and so is its array of readers. */
  for (guint32 i = first; i < past; i++)
    {
      forget_users (&spans[i], klass);
      if (i > first)
        gsched_vector_clear (&spans[i].readers);
    }
  spans[first].end = spans[past - 1].end;
  spans[first].writer = ref_user (klass, user);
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
  gboolean writes = (access & GSCHED_ACCESS_WRITE) != 0;
  guint32 first, past;

  gsched_assert (user != NULL);

  if (size == 0 || access == GSCHED_ACCESS_NONE)
    return;

  past = cover (hazards, klass, start, start + size, &first);
  for (guint32 i = first; i < past; i++)
    {
      GschedSpan *span = &hazards->data[i];

      /* Everyone follows the last writer. Only a writer follows the readers. */
      if (span->writer != NULL && span->writer != user)
        klass->follow (user, span->writer, span->end - span->start, data);
      if (!writes)
        {
          add_reader (span, klass, user);
          continue;
        }
      GSCHED_EACH (reader, &span->readers)
        if (*reader != user)
          klass->follow (user, *reader, 0, data);
    }

  /* Later users need only follow this one, which follows all the earlier ones. */
  if (writes)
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
