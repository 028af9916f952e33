/* Keeps ever more asynchronous waits pending, to show that each costs the same.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "areas.h"

typedef enum
{
  PLAIN,
  OWN_CANCELLABLE,
  SHARED_CANCELLABLE,
  CANCELLED,
  TICKET,
  ALL_TICKETS,
  READ,
  N_KINDS
} Kind;

static const char *const kind_names[N_KINDS] = {
  [PLAIN] = "an event",
  [OWN_CANCELLABLE] = "an event, own cancellable",
  [SHARED_CANCELLABLE] = "an event, shared cancellable",
  [CANCELLED] = "an event, cancelled",
  [TICKET] = "a ticket",
  [ALL_TICKETS] = "all tickets",
  [READ] = "a buffer's bytes",
};

typedef struct
{
  Kind kind;
  GschedScheduler *scheduler;
  GCancellable *shared;
  guint n_returned;
} Waits;

static void
count_return (GObject *source, GAsyncResult *result, gpointer data)
{
  Waits *waits = data;

  if (g_task_had_error (G_TASK (result)) != (waits->kind == CANCELLED))
    g_error ("A wait for %s has the wrong result", kind_names[waits->kind]);
  waits->n_returned++;
}

static void
start_read (Waits *waits, guint64 ticket)
{
  GschedContext *context = gsched_scheduler_get_context (waits->scheduler);
  g_autoptr (GschedBuffer) buffer = need (gsched_buffer_new (context, "u8", (gint64[]){ 4 }, 1, &failure));
  g_autoptr (GschedWorkOptions) options = gsched_work_options_new ();
  g_autoptr (GBytes) bytes = g_bytes_new_static ("abc", 4);

  gsched_work_options_set_after (options, &ticket, 1);
  MUST (gsched_scheduler_upload (waits->scheduler, bytes, buffer, options, &failure) != 0);
  gsched_buffer_read_async (buffer, NULL, count_return, waits);
}

/* Starts a wait that returns once @gate has ended, or @own is cancelled. */
static void
start_wait (Waits *waits, GschedEvent *gate, GCancellable *own)
{
  guint64 ticket;

  if (waits->kind < TICKET)
    {
      GCancellable *cancellable = waits->kind == SHARED_CANCELLABLE ? waits->shared : own;

      gsched_event_wait_async (gate, waits->kind == PLAIN ? NULL : cancellable, count_return, waits);
      return;
    }

  ticket = gsched_scheduler_import_event (waits->scheduler, gate, &failure);
  MUST (ticket != 0);
  if (waits->kind == TICKET)
    gsched_scheduler_wait_async (waits->scheduler, ticket, NULL, count_return, waits);
  else if (waits->kind == ALL_TICKETS)
    gsched_scheduler_wait_all_async (waits->scheduler, NULL, count_return, waits);
  else
    start_read (waits, ticket);
}

/* The waits return one in each turn of the main loop, as a server's do. Returns the microseconds for each. */
static double
measure (Kind kind, guint count)
{
  g_autoptr (GschedContext) context = need (gsched_context_new_for_devices ((const char *[]){ "cpu", NULL }, &failure));
  g_autoptr (GschedScheduler) scheduler =
      g_object_new (GSCHED_TYPE_SCHEDULER, "context", context, "max-pending", 4 * count, NULL);
  g_autoptr (GCancellable) shared = g_cancellable_new ();
  g_autoptr (GPtrArray) gates = g_ptr_array_new_with_free_func (g_object_unref);
  g_autoptr (GPtrArray) cancellables = g_ptr_array_new_with_free_func (g_object_unref);
  Waits waits = { .kind = kind, .scheduler = scheduler, .shared = shared };
  double start_us = now_us (), wait_us;

  for (guint i = 0; i < count; i++)
    {
      g_ptr_array_add (gates, gsched_event_new_manual (context));
      g_ptr_array_add (cancellables, g_cancellable_new ());
      start_wait (&waits, gates->pdata[i], cancellables->pdata[i]);
    }
  for (guint i = 0; i < count; i++)
    {
      if (kind == CANCELLED)
        g_cancellable_cancel (cancellables->pdata[i]);
      else
        MUST (gsched_event_complete (gates->pdata[i], &failure));
      while (waits.n_returned <= i)
        g_main_context_iteration (NULL, TRUE);
    }

  wait_us = (now_us () - start_us) / count;
  remark ("%u pending waits for %s: %.1f µs each", count, kind_names[kind], wait_us);
  return wait_us;
}

/* The fewest waits fit the processor's caches, which the target allows for. */
void
bench_waits (void)
{
  guint scale = is_quick ? 2 : 1000;

  for (Kind kind = 0; kind < N_KINDS; kind++)
    {
      g_autofree char *name = g_strdup_printf ("One of 100,000 waits for %s", kind_names[kind]);
      Contender few = { "one of 1,000", .median_us = measure (kind, scale) };
      Contender many = { name };

      measure (kind, 10 * scale);
      many.median_us = measure (kind, 100 * scale);
      report (&many, &few, 3);
    }
}
