/* Keeps a hazard map as a sorted list of spans, with a balanced tree over it once it is long.
 *
 * An access costs O(log spans), plus the spans and readers that it meets.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "base/gsched-hazards.h"

/* Most maps only ever have one span. Up to this many, going through the list is faster than a tree. */
#define MAX_UNINDEXED_SPANS 32

/* Bytes with one history: their last writer, and who has read them since. */
struct _GschedSpan
{
  guint64 start;
  guint64 end;     /* past the last byte */
  gpointer writer; /* NULL if nobody has written them */
  GSCHED_VECTOR (gpointer) readers;
  GschedSpan *next;
};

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

static int
compare_starts (gconstpointer a, gconstpointer b)
{
  return GSCHED_COMPARE (*(const guint64 *) a, *(const guint64 *) b);
}

static void
build_index (GschedHazards *hazards)
{
  hazards->index = g_tree_new (compare_starts);
  for (GschedSpan *span = hazards->first; span != NULL; span = span->next)
    g_tree_insert (hazards->index, &span->start, span);
}

/* The last span that starts before @position, or NULL. */
static GschedSpan *
find_span_before (GschedHazards *hazards, guint64 position)
{
  GschedSpan *before = NULL;
  guint n_passed = 0;

  if (hazards->index != NULL)
    {
      GTreeNode *node = g_tree_lower_bound (hazards->index, &position);

      node = node != NULL ? g_tree_node_previous (node) : g_tree_node_last (hazards->index);
      return node != NULL ? g_tree_node_value (node) : NULL;
    }

  for (GschedSpan *span = hazards->first; span != NULL && span->start < position; span = span->next)
    {
      before = span;
      n_passed++;
    }
  if (n_passed > MAX_UNINDEXED_SPANS)
    build_index (hazards);
  return before;
}

/* Adds a span without users at @link. */
static GschedSpan *
insert_span (GschedHazards *hazards, GschedSpan **link, guint64 start, guint64 end)
{
  GschedSpan *span = g_new (GschedSpan, 1);

  gsched_assert (start < end);
  gsched_assert (*link == NULL || end <= (*link)->start);

  *span = (GschedSpan){ .start = start, .end = end, .next = *link };
  *link = span;
  if (hazards->index != NULL)
    g_tree_insert (hazards->index, &span->start, span);
  return span;
}

static void
remove_span (GschedHazards *hazards, const GschedHazardClass *klass, GschedSpan **link)
{
  GschedSpan *span = *link;

  *link = span->next;
  if (hazards->index != NULL)
    g_tree_remove (hazards->index, &span->start);
  forget_users (span, klass);
  gsched_vector_clear (&span->readers);
  g_free (span);
}

/* Cuts a span in two at @position. Both parts keep its users. */
static void
split_span (GschedHazards *hazards, const GschedHazardClass *klass, GschedSpan *left, guint64 position)
{
  GschedSpan *right = insert_span (hazards, &left->next, position, left->end);

  gsched_assert (left->start < position);

  left->end = position;
  right->writer = ref_user (klass, left->writer);
  GSCHED_EACH (reader, &left->readers)
    gsched_vector_push (&right->readers, ref_user (klass, *reader));
}

/* Splits spans and fills gaps, until whole spans cover exactly the bytes from @start to @end. Returns the first. */
static GschedSpan *
cover (GschedHazards *hazards, const GschedHazardClass *klass, guint64 start, guint64 end)
{
  GschedSpan *before = find_span_before (hazards, start);
  GschedSpan **first_link = before != NULL ? &before->next : &hazards->first;
  guint64 covered_to = start;

  if (before != NULL && before->end > start)
    split_span (hazards, klass, before, start);

  for (GschedSpan **link = first_link; covered_to < end; link = &(*link)->next)
    {
      guint64 gap_end = *link != NULL ? MIN ((*link)->start, end) : end;

      if (gap_end > covered_to)
        insert_span (hazards, link, covered_to, gap_end);
      else if ((*link)->end > end)
        split_span (hazards, klass, *link, end);

      gsched_assert ((*link)->start == covered_to);
      covered_to = (*link)->end;
    }

  gsched_assert (covered_to == end);
  return *first_link;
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

/* Replaces the spans from @first up to @end by one that @user wrote. */
static void
overwrite (GschedHazards *hazards, const GschedHazardClass *klass, GschedSpan *first, guint64 end, gpointer user)
{
  /* The first span is kept, and so is its array of readers. */
  while (first->next != NULL && first->next->start < end)
    remove_span (hazards, klass, &first->next);
  forget_users (first, klass);
  first->end = end;
  first->writer = ref_user (klass, user);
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
  guint64 end = start + size;
  GschedSpan *first;

  gsched_assert (user != NULL);

  if (size == 0 || access == GSCHED_ACCESS_NONE)
    return;

  first = cover (hazards, klass, start, end);
  for (GschedSpan *span = first; span != NULL && span->start < end; span = span->next)
    {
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
    overwrite (hazards, klass, first, end, user);
}

void
gsched_hazards_foreach_writer (const GschedHazards *hazards, GFunc func, gpointer data)
{
  for (const GschedSpan *span = hazards->first; span != NULL; span = span->next)
    if (span->writer != NULL)
      func (span->writer, data);
}

void
gsched_hazards_clear (GschedHazards *hazards, const GschedHazardClass *klass)
{
  g_clear_pointer (&hazards->index, g_tree_unref);
  while (hazards->first != NULL)
    remove_span (hazards, klass, &hazards->first);
}
