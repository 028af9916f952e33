/* Keeps tickets in memory that grows with the unfinished and the failed operations, not with all of them.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "eager/gsched-tracker.h"

#include "device/cpu/gsched-cpu.h"

/* A ledger's tickets start at a multiple of this, so that another's are unknown to it. JavaScript holds 53 bits. */
#define TICKET_SPAN ((guint64) 1 << 44)
#define N_SPANS 511
/* On an H100 a barrier takes 2.3 µs, and 64 small kernels 15 µs. */
#define DEFAULT_STREAMS 64
#define MIN_SWEEP_LENGTH 64
/* Reading the clock takes a tenth of an operation's time, so one in this many is timed. */
#define TIME_EVERY 7
/* How far ahead the oldest jobs are fetched, and about how large they are. */
#define FETCH_DISTANCE 2
#define FETCHED_BYTES (sizeof (GschedTicketJob) + 2 * (gsize) GSCHED_CACHE_LINE)

GschedTracker *
gsched_tracker_new (GschedEngine *engine, guint n_streams, GschedNotice *idle_notice)
{
  /* Of the whole process, since a ticket may stray to another context. */
  static atomic_uint n_ledgers;
  GschedTracker *ledger = gsched_shared_new (GschedTracker);
  GSCHED_LOCKED (&engine->system->order_lock);

  ledger->engine = gsched_engine_ref (engine);
  ledger->idle_notice = idle_notice;
  ledger->n_workers = gsched_cpu_get_n_workers (gsched_engine_get_device (engine, GSCHED_HOST)->backend);
  ledger->n_streams = n_streams > 0 ? n_streams : MAX (DEFAULT_STREAMS, 2 * ledger->n_workers);
  ledger->first_ticket = ledger->next_ticket = (n_ledgers++ % N_SPANS + 1) * TICKET_SPAN;
  ledger->earlier_submissions = gsched_engine_count_submissions (engine);
  return ledger;
}

static void
ledger_clear (gpointer data)
{
  GschedTracker *ledger = data;

  for (guint unit = 0; unit < GSCHED_MAX_DEVICES; unit++)
    {
      g_autofree GschedStreamSlot *streams = ledger->forecasts[unit].streams;

      for (guint i = 0; streams != NULL && i < ledger->n_streams; i++)
        g_clear_pointer (&streams[i].last, gsched_job_unref);
    }
  for (guint32 i = ledger->first_listed; i < ledger->listings.len; i++)
    gsched_job_unref (&ledger->listings.data[i].entry->job);
  GSCHED_EACH (failure, &ledger->failures)
    g_error_free (failure->error);
  gsched_vector_clear (&ledger->listings);
  gsched_vector_clear (&ledger->failures);
  g_clear_pointer (&ledger->marker, gsched_job_unref);
  g_clear_pointer (&ledger->fence, gsched_job_unref);
  gsched_notice_unref (ledger->idle_notice);
  gsched_engine_unref (ledger->engine);
}

void
gsched_tracker_unref (GschedTracker *ledger)
{
  gsched_shared_unref (ledger, ledger_clear);
}

/* The first failure that does not end before @ticket. */
static guint32
search_failures (const GschedTracker *ledger, guint64 ticket)
{
  guint32 low = 0, high = ledger->failures.len;

  while (low < high)
    {
      guint32 middle = low + (high - low) / 2;

      if (ledger->failures.data[middle].last < ticket)
        low = middle + 1;
      else
        high = middle;
    }
  return low;
}

static void
note_failure (GschedTracker *ledger, guint64 ticket, const GError *error)
{
  guint32 index = search_failures (ledger, ticket);
  GschedFailure *before = index > 0 ? &ledger->failures.data[index - 1] : NULL, *place;

  if (before != NULL && before->last + 1 == ticket && g_error_matches (before->error, error->domain, error->code) &&
      g_str_equal (before->error->message, error->message))
    {
      before->last = ticket;
      return;
    }
  gsched_vector_push (&ledger->failures, (GschedFailure){ 0 });
  place = &ledger->failures.data[index];
  memmove (place + 1, place, (ledger->failures.len - 1 - index) * sizeof *place);
  *place = (GschedFailure){ ticket, ticket, g_error_copy (error) };
}

static gboolean
retire (GschedTracker *ledger, const GschedListing *listing)
{
  GschedJob *job = &listing->entry->job;

  if (!gsched_job_has_ended (job))
    return FALSE;
  if (job->error != NULL)
    note_failure (ledger, listing->ticket, job->error);
  gsched_job_unref (job);
  return TRUE;
}

/* One job goes for each that comes, so that malloc() hands the same memory back, already fetched. */
static void
retire_oldest (GschedTracker *ledger)
{
  if (ledger->first_listed == ledger->listings.len || !retire (ledger, &ledger->listings.data[ledger->first_listed]))
    return;
  if (++ledger->first_listed + FETCH_DISTANCE < ledger->listings.len)
    gsched_prefetch_range (ledger->listings.data[ledger->first_listed + FETCH_DISTANCE].entry, FETCHED_BYTES);
}

/* Closes the list up, and looks past the oldest if that holds the rest back. The next sweep comes when the list has
 * doubled, which keeps the cost for each operation constant. */
static void
sweep (GschedTracker *ledger)
{
  gboolean is_stuck = ledger->first_listed < ledger->listings.len / 4;
  guint32 kept = 0;

  for (guint32 i = ledger->first_listed; i < ledger->listings.len; i++)
    if (!is_stuck || !retire (ledger, &ledger->listings.data[i]))
      ledger->listings.data[kept++] = ledger->listings.data[i];
  ledger->first_listed = 0;
  ledger->listings.len = kept;
  ledger->sweep_length = MAX (ledger->sweep_length, 2 * kept + MIN_SWEEP_LENGTH);
}

guint64
gsched_tracker_enter (GschedTracker *ledger, GschedTicketJob *entry, double start_us)
{
  guint64 n_unfinished;

  retire_oldest (ledger);
  if (ledger->listings.len >= ledger->sweep_length)
    sweep (ledger);

  entry->ledger = ledger;
  gsched_job_ref (&entry->job);
  gsched_vector_push (&ledger->listings, (GschedListing){ ledger->next_ticket, entry });
  if (entry->bytes > 0)
    ledger->held_bytes += entry->bytes;
  n_unfinished = ++ledger->n_unfinished;
  if (n_unfinished == 1)
    gsched_shared_ref (ledger);
  if (ledger->may_be_full != (n_unfinished >= ledger->max_pending))
    ledger->may_be_full = n_unfinished >= ledger->max_pending;
  if ((ledger->next_ticket - ledger->first_ticket) % TIME_EVERY == 0)
    {
      ledger->scheduling_us += gsched_now_us () - start_us;
      ledger->n_timed++;
    }
  return ledger->next_ticket++;
}

void
gsched_tracker_offer_room (GschedTracker *ledger)
{
  g_autoptr (GschedJob) room = NULL;

  if (ledger->room == NULL || ledger->n_unfinished > ledger->max_pending / 2 ||
      ledger->held_bytes > GSCHED_MAX_HELD_BYTES / 2)
    return;

  gsched_lock (&ledger->room_lock);
  room = atomic_exchange (&ledger->room, NULL);
  gsched_unlock (&ledger->room_lock);
  if (room != NULL)
    gsched_job_release (room, NULL);
}

GschedJob *
gsched_tracker_find_room (GschedTracker *ledger)
{
  GschedJob *room;

  gsched_lock (&ledger->room_lock);
  if (ledger->room == NULL)
    ledger->room = gsched_job_new_latch (ledger->engine->system);
  room = gsched_job_ref (ledger->room);
  gsched_unlock (&ledger->room_lock);

  gsched_tracker_offer_room (ledger);
  return room;
}

void
gsched_ticket_job_end (GschedJob *job, const GError *error)
{
  const GschedTicketJob *entry = (const GschedTicketJob *) job;
  GschedTracker *ledger = gsched_shared_ref (entry->ledger);

  gsched_job_forget_stream (job);
  if (entry->bytes > 0)
    ledger->held_bytes -= entry->bytes;
  if (--ledger->n_unfinished == 0)
    {
      gsched_notice_post (ledger->idle_notice);
      gsched_tracker_unref (ledger);
    }
  gsched_tracker_offer_room (ledger);
  gsched_tracker_unref (ledger);
}

GschedTicketJob *
gsched_ticket_job_new (GschedTransaction *transaction)
{
  static const GschedJobClass entry_class = { .ended = gsched_ticket_job_end, .only_joins = TRUE };

  return gsched_transaction_add_job (transaction, &entry_class, sizeof (GschedTicketJob), 0);
}

gboolean
gsched_tracker_check_tickets (GschedTracker *ledger, const guint64 *tickets, guint32 count, GError **error)
{
  for (guint32 i = 0; i < count; i++)
    if (tickets[i] < ledger->first_ticket || tickets[i] >= ledger->next_ticket)
      return gsched_fail (error, NOT_FOUND, "This scheduler never gave the ticket %" G_GUINT64_FORMAT, tickets[i]);
  return TRUE;
}

static int
compare_ticket (const void *ticket, const void *listing)
{
  return GSCHED_COMPARE (*(const guint64 *) ticket, ((const GschedListing *) listing)->ticket);
}

static void
follow_ticket (const GschedTracker *ledger, GschedJob *job, guint64 ticket)
{
  const GschedListing *listing = bsearch (&ticket, ledger->listings.data + ledger->first_listed,
                                          ledger->listings.len - ledger->first_listed, sizeof *listing, compare_ticket);
  guint32 index = search_failures (ledger, ticket);

  if (listing != NULL)
    gsched_job_depend_on (job, &listing->entry->job, GSCHED_EDGE_DATA);
  else if (index < ledger->failures.len && ledger->failures.data[index].first <= ticket)
    gsched_job_set_error (job, ledger->failures.data[index].error);
}

void
gsched_tracker_restrain (GschedTracker *ledger, GschedJob *job, const guint64 *tickets, guint32 count)
{
  if (ledger->fence != NULL && gsched_job_has_ended (ledger->fence))
    g_clear_pointer (&ledger->fence, gsched_job_unref);
  if (ledger->fence != NULL)
    gsched_job_depend_on (job, ledger->fence, GSCHED_EDGE_ORDER);
  for (guint32 i = 0; i < count; i++)
    follow_ticket (ledger, job, tickets[i]);
}

GschedJob *
gsched_tracker_join (GschedTracker *ledger, const GschedWorkSettings *wishes, gboolean is_fenced, GError **error)
{
  GschedJob *join = NULL;
  GschedTransaction transaction;

  gsched_transaction_begin (&transaction, ledger->engine->system, wishes->priority);
  if (gsched_tracker_check_tickets (ledger, wishes->after, wishes->n_after, error))
    {
      join = gsched_job_ref (gsched_transaction_add_join (&transaction));
      if (is_fenced)
        gsched_tracker_restrain (ledger, join, NULL, 0);
      for (guint32 i = 0; i < wishes->n_after; i++)
        follow_ticket (ledger, join, wishes->after[i]);
    }
  gsched_transaction_end (&transaction);
  return join;
}

guint64
gsched_tracker_adopt (GschedTracker *ledger, GschedJob *work, gboolean moves_bytes, guint64 bytes, double start_us)
{
  GschedTicketJob *entry;
  GschedTransaction transaction;
  guint64 ticket;

  if (work == NULL)
    return 0;

  gsched_transaction_begin (&transaction, ledger->engine->system, GSCHED_PRIORITY_LOW);
  entry = gsched_ticket_job_new (&transaction);
  entry->bytes = bytes;
  entry->moves_bytes = moves_bytes;
  gsched_job_depend_on (&entry->job, work, GSCHED_EDGE_DATA);
  ticket = gsched_tracker_enter (ledger, entry, start_us);
  gsched_transaction_end (&transaction);
  gsched_job_unref (work);
  return ticket;
}

/* Makes @job follow the tickets from @first on, and *@last, whose place it takes. */
static void
follow_since (const GschedTracker *ledger, GschedJob *job, guint64 first, GschedEdgeKind kind, GschedJob **last)
{
  guint32 index = ledger->listings.len;

  while (index > ledger->first_listed && ledger->listings.data[index - 1].ticket >= first)
    index--;
  for (; index < ledger->listings.len; index++)
    gsched_job_depend_on (job, &ledger->listings.data[index].entry->job, kind);

  if (*last != NULL)
    gsched_job_depend_on (job, *last, GSCHED_EDGE_ORDER);
  g_clear_pointer (last, gsched_job_unref);
  *last = gsched_job_ref (job);
}

void
gsched_tracker_mark (GschedTracker *ledger, GschedJob *job)
{
  guint32 index = search_failures (ledger, ledger->first_unmarked);

  if (index < ledger->failures.len)
    gsched_job_set_error (job, ledger->failures.data[index].error);
  if (atomic_exchange (&ledger->is_marker_unheard, FALSE) && ledger->marker != NULL)
    gsched_job_depend_on (job, ledger->marker, GSCHED_EDGE_DATA);
  follow_since (ledger, job, ledger->first_unmarked, GSCHED_EDGE_DATA, &ledger->marker);
  ledger->first_unmarked = ledger->next_ticket;
}

/* Markers and barriers have the lowest priority, so that they raise nothing that they wait for. */
guint64
gsched_tracker_add_marker (GschedTracker *ledger, double start_us)
{
  GschedTicketJob *entry;
  GschedTransaction transaction;
  guint64 ticket;

  gsched_transaction_begin (&transaction, ledger->engine->system, GSCHED_PRIORITY_LOW);
  entry = gsched_ticket_job_new (&transaction);
  gsched_tracker_mark (ledger, &entry->job);
  ticket = gsched_tracker_enter (ledger, entry, start_us);
  ledger->first_unmarked = ledger->next_ticket;
  gsched_transaction_end (&transaction);
  return ticket;
}

guint64
gsched_tracker_add_barrier (GschedTracker *ledger, double start_us)
{
  GschedTicketJob *entry;
  GschedTransaction transaction;
  guint64 ticket;

  gsched_transaction_begin (&transaction, ledger->engine->system, GSCHED_PRIORITY_LOW);
  entry = gsched_ticket_job_new (&transaction);
  follow_since (ledger, &entry->job, ledger->first_unfenced, GSCHED_EDGE_ORDER, &ledger->fence);
  ticket = gsched_tracker_enter (ledger, entry, start_us);
  ledger->first_unfenced = ledger->next_ticket;
  gsched_transaction_end (&transaction);
  return ticket;
}

GschedJob *
gsched_tracker_join_all (GschedTracker *ledger)
{
  GschedTransaction transaction;
  GschedJob *join;

  gsched_transaction_begin (&transaction, ledger->engine->system, GSCHED_PRIORITY_LOW);
  join = gsched_job_ref (gsched_transaction_add_join (&transaction));
  gsched_tracker_mark (ledger, join);
  gsched_transaction_end (&transaction);
  return join;
}
