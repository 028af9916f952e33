/* Starts tiles as earlier ones end, and ends the run after the last or after a failure.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "tile/gsched-tiled-run.h"

#include "run/job/gsched-implicit-sync.h"
#include "run/job/gsched-job-failure.h"
#include "run/replay/gsched-execution-start.h"
#include "tile/gsched-tile-memory.h"

/* A tile passes five stages: rows to staging, upload, kernels, download and rows to the picture. One more tile than
 * that keeps them all busy while the next is being started. */
#define TILES_IN_FLIGHT 6

/* The entry and the tiles' last jobs end one after another, and only their ends use it. So it needs no lock. The end
 * job frees it. */
typedef struct
{
  GschedTiling *tiling;
  GschedExecution *whole;
  GschedParams *params;
  GschedTileMemory memory;
  GschedJob *exit;     /* held until no tile is left */
  GschedJob *last_job; /* of the latest tile, or else the entry */
  guint32 n_started;
  guint32 n_ended;
  GError *error; /* the first */
} Loop;

typedef struct
{
  GschedJob job;
  Loop *loop;
  GschedExecution *execution; /* in a tile's last job, if the tile got that far */
} LoopJob;

static void advance (Loop *loop, const GError *error);

static void
tile_ended (GschedJob *job, const GError *error)
{
  g_autoptr (GschedExecution) execution = ((LoopJob *) job)->execution;
  Loop *loop = ((LoopJob *) job)->loop;
  GschedExecution *whole = loop->whole;
  g_autoptr (GError) cause = error != NULL ? gsched_tiling_blame_tile (loop->tiling, loop->n_ended, error) : NULL;

  loop->n_ended++;
  if (error == NULL && execution->timings != NULL)
    {
      guint32 n_steps = loop->tiling->compilation->schedule->steps.len;

      memcpy (whole->timings, execution->timings, n_steps * sizeof (GschedTiming));
      memcpy (whole->n_rounds, execution->n_rounds, n_steps * sizeof (guint64));
    }
  if (error == NULL && loop->error == NULL)
    {
      gsched_execution_count_steps (whole, 1);
      gsched_notice_post (whole->notice);
    }
  advance (loop, cause);
}

/* Adds a tile's copies in one direction, in a transaction of their own. */
static gboolean
add_copies (Loop *loop, guint32 tile, GschedRole role, GschedJob *gate, GschedJob *join, GError **error)
{
  GschedTransaction transaction;
  gboolean is_added;

  gsched_transaction_begin (&transaction, join->system, join->priority);
  transaction.group = &loop->whole->group;
  transaction.is_accepted = TRUE;
  is_added = gsched_tile_memory_add_copies (&transaction, &loop->memory, tile, role, gate, join, error);
  gsched_transaction_end (&transaction);
  return is_added;
}

static gboolean
add_kernels (Loop *loop, guint32 tile, LoopJob *last, GError **error)
{
  const GschedTileSlot *slot = gsched_tile_memory_get_slot (&loop->memory, tile);
  g_autoptr (GschedParams) params = gsched_tiling_get_params (loop->tiling, loop->params, tile, error);
  GschedRunRequest request = {
    .ports = slot->ports,
    .addresses = slot->addresses,
    .group = &loop->whole->group,
    .priority = last->job.priority,
    .is_profiled = tile == 0 && loop->whole->timings != NULL,
    .notice = loop->whole->notice,
  };

  if (params == NULL)
    return FALSE;

  request.data = params->data;
  request.data_serial = params->serial;
  if (request.is_profiled)
    request.trace = loop->whole->trace;
  last->execution = gsched_execution_start (loop->whole->replayer, &request, error);
  if (last->execution == NULL)
    return FALSE;
  gsched_job_depend_on (&last->job, last->execution->result, GSCHED_EDGE_DATA);
  return TRUE;
}

/* The slots' hazards order a tile's stages, among themselves and after those of the tile that had the slots before. */
static gboolean
add_stages (Loop *loop, guint32 tile, LoopJob *last, GschedJob *previous, GError **error)
{
  if (!add_copies (loop, tile, GSCHED_ROLE_INPUT, NULL, &last->job, error))
    return FALSE;
  if (!add_kernels (loop, tile, last, error))
    return FALSE;

  /* Rows reach an output one tile at a time, since two tiles may share a unit of a cache that is not coherent. */
  return add_copies (loop, tile, GSCHED_ROLE_OUTPUT, previous, &last->job, error);
}

static void
start_tile (Loop *loop)
{
  static const GschedJobClass tile_class = { .ended = tile_ended };
  LoopJob *last = gsched_job_new (loop->exit->system, &tile_class, sizeof (LoopJob), 0);
  g_autoptr (GschedJob) previous = loop->last_job;
  g_autoptr (GError) error = NULL;
  guint32 tile = loop->n_started++;

  /* Work that waits for the run may have raised the exit's priority. */
  last->loop = loop;
  gsched_job_raise_priority (&last->job, loop->exit->priority);
  loop->last_job = &last->job;

  add_stages (loop, tile, last, previous, &error);
  gsched_job_depend_on (&last->job, previous, GSCHED_EDGE_ORDER);
  gsched_job_release (&last->job, error);
}

/* Goes on after the entry or a tile has ended. */
static void
advance (Loop *loop, const GError *error)
{
  g_autoptr (GschedJob) exit = NULL;
  g_autoptr (GError) cause = NULL;

  /* The tiles in flight are of no use after a failure. */
  if (error != NULL && loop->error == NULL)
    {
      loop->error = g_error_copy (error);
      loop->whole->group.is_cancelled = TRUE;
    }

  while (loop->error == NULL && loop->n_started < loop->tiling->n_tiles &&
         loop->n_started - loop->n_ended < TILES_IN_FLIGHT)
    start_tile (loop);
  if (loop->n_ended < loop->n_started)
    return;

  /* Whoever sees the run's end finds its memory free. The loop may be gone once the exit is released. */
  gsched_tile_memory_clear (&loop->memory);
  g_clear_pointer (&loop->last_job, gsched_job_unref);
  exit = g_steal_pointer (&loop->exit);
  cause = g_steal_pointer (&loop->error);
  gsched_job_release (exit, cause);
}

/* The access to a dma-buf begins here, right after its fences were seen to have signalled, and ends with the exit. */
static gboolean
begin_accesses (GschedJob *exit, GError **error)
{
  for (; exit->n_begun_accesses < exit->n_uses; exit->n_begun_accesses++)
    if (!gsched_use_begin_access (&exit->uses[exit->n_begun_accesses], GSCHED_HOST, error))
      return FALSE;
  return TRUE;
}

static void
entry_ended (GschedJob *job, const GError *error)
{
  Loop *loop = ((LoopJob *) job)->loop;
  g_autoptr (GError) cause = NULL;

  if (error == NULL && begin_accesses (loop->exit, &cause))
    {
      gsched_job_set_may_have_run (loop->exit, TRUE);
      gsched_tile_memory_enter (&loop->memory);
    }
  advance (loop, error != NULL ? error : cause);
}

static void
loop_free (Loop *loop)
{
  gsched_params_unref (loop->params);
  gsched_execution_unref (loop->whole);
  gsched_tiling_unref (loop->tiling);
  g_free (loop);
}

static void
end_job_ended (GschedJob *job, const GError *error)
{
  Loop *loop = ((LoopJob *) job)->loop;

  if (loop->whole->cancellable != NULL)
    gsched_execution_unwatch_cancellable (loop->whole);
  loop_free (loop);
}

/* Adds the entry and the exit, which belong to the run's group so that a withdrawn run changes nothing. */
static void
add_entry_and_exit (GschedTransaction *transaction, Loop *loop, const GschedRunRequest *request)
{
  static const GschedJobClass entry_class = { .ended = entry_ended };
  static const GschedJobClass exit_class = { 0 };
  guint32 n_uses = gsched_tile_memory_count_uses (&loop->memory);
  LoopJob *entry = gsched_transaction_add_job (transaction, &entry_class, sizeof (LoopJob), n_uses);
  GschedJob *exit = gsched_transaction_add_job (transaction, &exit_class, sizeof (GschedJob), n_uses);

  entry->loop = loop;
  entry->job.group = exit->group = &loop->whole->group;
  gsched_tile_memory_add_uses (&loop->memory, request->ports, &entry->job, exit);
  exit->needs_fences = FALSE;
  gsched_job_depend_on (exit, &entry->job, GSCHED_EDGE_ORDER);
  gsched_job_hold (exit);
  loop->whole->group.held_job = exit;

  loop->last_job = gsched_job_ref (&entry->job);
  loop->exit = gsched_job_ref (exit);
}

/* Returns the end job, which is still held. */
static GschedJob *
add_jobs (GschedTransaction *transaction, Loop *loop, const GschedRunRequest *request)
{
  static const GschedJobClass end_job_class = { .ended = end_job_ended };
  LoopJob *end = gsched_job_new (transaction->system, &end_job_class, sizeof (LoopJob), 0);
  GschedTiling *tiling = loop->tiling;

  end->loop = loop;
  gsched_job_raise_priority (&end->job, transaction->priority);
  add_entry_and_exit (transaction, loop, request);
  if (request->n_after > 0)
    gsched_execution_add_gate (transaction, loop->whole, request, loop->last_job);
  gsched_job_depend_on (&end->job, loop->exit, GSCHED_EDGE_DATA);

  transaction->group = &loop->whole->group;
  gsched_tile_memory_commit (transaction, &loop->memory, request->ports, &end->job);
  transaction->group = NULL;

  /* The runs of one plan take turns. */
  if (tiling->last_end_job != NULL)
    gsched_job_depend_on (loop->last_job, tiling->last_end_job, GSCHED_EDGE_ORDER);
  g_clear_pointer (&tiling->last_end_job, gsched_job_unref);
  tiling->last_end_job = gsched_job_ref (&end->job);

  loop->whole->result = gsched_job_ref (gsched_transaction_add_join (transaction));
  gsched_job_depend_on (loop->whole->result, &end->job, GSCHED_EDGE_DATA);
  return &end->job;
}

static void
refusal_ended (GschedJob *job, const GError *error)
{
  Loop *loop = ((LoopJob *) job)->loop;

  gsched_tile_memory_clear (&loop->memory);
  loop_free (loop);
}

typedef struct
{
  GschedTiling *tiling;
  GschedParams *params;
  GschedRunRequest request;
} Start;

static GschedJob *
build (GschedTransaction *transaction, GschedExecution *whole, gpointer data, GError **error)
{
  static const GschedJobClass refusal_class = { .ended = refusal_ended };
  const Start *start = data;
  Loop *loop = g_new (Loop, 1);
  LoopJob *refusal;

  *loop = (Loop){
    .tiling = gsched_tiling_ref (start->tiling),
    .whole = gsched_execution_ref (whole),
    .params = gsched_params_share (start->params),
  };
  whole->n_steps = loop->tiling->n_tiles;
  gsched_tile_memory_init (&loop->memory, loop->tiling, start->request.ports);
  if (gsched_tile_memory_acquire (transaction, &loop->memory, start->request.ports, error))
    return add_jobs (transaction, loop, &start->request);

  /* Memory cannot be freed under the order lock, so a job does that once the transaction has ended. */
  refusal = gsched_transaction_add_job (transaction, &refusal_class, sizeof (LoopJob), 0);
  refusal->loop = loop;
  return NULL;
}

GschedExecution *
gsched_tiled_run_start (GschedTiling *tiling, const GschedRunRequest *request, GschedParams *params, GError **error)
{
  Start start = { .tiling = tiling, .params = params, .request = *request };

  start.request.builder = (GschedJobBuilder){ .add = build, .data = &start };
  return gsched_execution_start (tiling->compilation->replayer, &start.request, error);
}
