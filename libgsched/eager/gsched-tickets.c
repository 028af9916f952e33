/* Gives tickets, finds their jobs, and keeps only the failures of those that have ended.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "eager/gsched-tickets.h"

/* Each table's tickets start at another multiple of this, so that a ticket given to the wrong scheduler is refused.
 * All spans together fit the 53 bits that JavaScript holds. */
#define TICKET_SPAN ((guint64) 1 << 44)
#define N_SPANS 511
/* A shorter table is not worth compacting. */
#define MIN_COMPACTION_LENGTH 64
/* How many rows ahead the oldest jobs are prefetched, and about how large they are. */
#define PREFETCH_DISTANCE 2
#define PREFETCH_BYTES (sizeof (GschedTicketJob) + 2 * (gsize) GSCHED_CACHE_LINE)

void
gsched_ticket_table_init (GschedTicketTable *table)
{
  /* Of the whole process, since a ticket may stray to another context. */
  static atomic_uint n_tables;

  table->first = (n_tables++ % N_SPANS + 1) * TICKET_SPAN;
  table->next = table->first;
}

void
gsched_ticket_table_clear (GschedTicketTable *table)
{
  for (guint32 i = table->first_row; i < table->rows.len; i++)
    gsched_job_unref (&table->rows.data[i].ticket_job->job);
  GSCHED_EACH (failure, &table->failures)
    g_error_free (failure->error);
  gsched_vector_clear (&table->rows);
  gsched_vector_clear (&table->failures);
}

/* The index of the first failure that does not end before @ticket. */
static guint32
search_failures (const GschedTicketTable *table, guint64 ticket)
{
  return GSCHED_BISECT (i, 0, table->failures.len, table->failures.data[i].last < ticket);
}

static gboolean
is_same_error (const GError *a, const GError *b)
{
  return g_error_matches (a, b->domain, b->code) && g_str_equal (a->message, b->message);
}

static void
add_failure (GschedTicketTable *table, guint64 ticket, const GError *error)
{
  guint32 index = search_failures (table, ticket);
  GschedFailedTickets *before = index > 0 ? &table->failures.data[index - 1] : NULL;
  GschedFailedTickets *added;

  /* One failure often fails a long chain of dependents, which then take no more memory. */
  if (before != NULL && before->last + 1 == ticket && is_same_error (before->error, error))
    {
      before->last = ticket;
      return;
    }

  gsched_vector_push (&table->failures, (GschedFailedTickets){ 0 });
  added = &table->failures.data[index];
  memmove (added + 1, added, (table->failures.len - 1 - index) * sizeof *added);
  *added = (GschedFailedTickets){ .first = ticket, .last = ticket, .error = g_error_copy (error) };
}

/* Drops the job of a row that is being removed, and keeps its failure. */
static void
release_row (GschedTicketTable *table, const GschedTicketRow *row)
{
  GschedJob *job = &row->ticket_job->job;

  gsched_assert (gsched_job_has_ended (job));

  if (job->error != NULL)
    add_failure (table, row->ticket, job->error);
  gsched_job_unref (job);
}

/* One job goes for each that comes, so that malloc() hands the same memory back, already in the cache. */
static void
remove_oldest_if_ended (GschedTicketTable *table)
{
  const GschedTicketRow *oldest;

  if (table->first_row == table->rows.len)
    return;
  oldest = &table->rows.data[table->first_row];
  if (!gsched_job_has_ended (&oldest->ticket_job->job))
    return;

  release_row (table, oldest);
  table->first_row++;
  if (table->first_row + PREFETCH_DISTANCE < table->rows.len)
    gsched_prefetch_range (table->rows.data[table->first_row + PREFETCH_DISTANCE].ticket_job, PREFETCH_BYTES);
}

/* Moves the rows to the start of their vector. If few were removed, a slow operation is holding the later ones back,
 * so it also removes all that have ended. The next compaction comes when the table has doubled, which keeps the cost
 * for each operation constant. */
static void
compact (GschedTicketTable *table)
{
  gboolean is_held_back = table->first_row < table->rows.len / 4;
  guint32 n_kept = 0;

  for (guint32 i = table->first_row; i < table->rows.len; i++)
    {
      const GschedTicketRow *row = &table->rows.data[i];

      if (is_held_back && gsched_job_has_ended (&row->ticket_job->job))
        release_row (table, row);
      else
        table->rows.data[n_kept++] = *row;
    }
  table->first_row = 0;
  table->rows.len = n_kept;
  table->compaction_length = MAX (table->compaction_length, 2 * n_kept + MIN_COMPACTION_LENGTH);
}

guint64
gsched_ticket_table_add (GschedTicketTable *table, GschedTicketJob *ticket_job)
{
  gsched_assert_locked (&ticket_job->job.system->order_lock);

  remove_oldest_if_ended (table);
  if (table->rows.len >= table->compaction_length)
    compact (table);

  gsched_job_ref (&ticket_job->job);
  gsched_vector_push (&table->rows, (GschedTicketRow){ .ticket = table->next, .ticket_job = ticket_job });
  return table->next++;
}

gboolean
gsched_ticket_table_check (const GschedTicketTable *table, const guint64 *tickets, guint32 count, GError **error)
{
  for (guint32 i = 0; i < count; i++)
    if (tickets[i] < table->first || tickets[i] >= table->next)
      return gsched_fail (error, NOT_FOUND, "This scheduler never gave the ticket %" PRIu64, tickets[i]);
  return TRUE;
}

static int
compare_ticket_with_row (const void *ticket, const void *row)
{
  return GSCHED_COMPARE (*(const guint64 *) ticket, ((const GschedTicketRow *) row)->ticket);
}

void
gsched_ticket_table_depend_on (const GschedTicketTable *table, GschedJob *job, guint64 ticket)
{
  const GschedTicketRow *row = bsearch (&ticket, table->rows.data + table->first_row,
                                        table->rows.len - table->first_row, sizeof *row, compare_ticket_with_row);
  guint32 index = search_failures (table, ticket);

  gsched_assert (ticket >= table->first && ticket < table->next);

  if (row != NULL)
    gsched_job_depend_on (job, &row->ticket_job->job, GSCHED_EDGE_DATA);
  else if (index < table->failures.len && table->failures.data[index].first <= ticket)
    gsched_job_set_error (job, table->failures.data[index].error);
}

const GError *
gsched_ticket_table_find_failure (const GschedTicketTable *table, guint64 first)
{
  guint32 index = search_failures (table, first);

  return index < table->failures.len ? table->failures.data[index].error : NULL;
}

void
gsched_ticket_table_depend_on_rows (const GschedTicketTable *table, GschedJob *job, guint64 first, GschedEdgeKind kind)
{
  guint32 index = table->rows.len;

  while (index > table->first_row && table->rows.data[index - 1].ticket >= first)
    index--;
  for (; index < table->rows.len; index++)
    gsched_job_depend_on (job, &table->rows.data[index].ticket_job->job, kind);
}
