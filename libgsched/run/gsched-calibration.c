/* Times how fast a device launches, copies and transfers, in some tens of milliseconds. The trials are fills and copies
 * that go through the executor, so they need no shader of their own and include its overhead.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/gsched-calibration.h"

#include <math.h>

#include "device/cpu/gsched-cpu.h"
#include "run/job/gsched-wait.h"
#include "run/memory/gsched-transfer.h"

/* A copy within a device must not fit its caches, or it measures those: 16 MiB on an H200 gave 1.6 times the speed of
 * its memory. GPUs have up to 128 MiB of cache, and a processor's cores reach tens of MiB. */
#define DISCRETE_COPY_BYTES (256 * GSCHED_MIB)
#define HOST_COPY_BYTES (64 * GSCHED_MIB)
/* But the copy takes no more than this share of a budget, so that it is not what fills a pool. */
#define BUDGET_DIVISOR 4

#define TRANSFER_BYTES (16 * GSCHED_MIB)
#define SMALL_BYTES 256
#define N_SMALL 128

/* The best of these counts: the first time also compiles a kernel and faults the pages in. */
#define N_REPEATS 3

typedef enum
{
  ONE_FILL,
  INDEPENDENT_FILLS,
  CHAINED_FILLS,
  COPY,
  UPLOAD,
  DOWNLOAD,
  N_TRIALS
} Trial;

typedef struct
{
  GschedJobSystem *system;
  guint64 copy_bytes;
  GschedReplica *own;     /* of twice @copy_bytes */
  GschedReplica *staging; /* NULL where the host shares the memory */
} Bench;

/* Fills that are @stride apart. At 0 they conflict, so a barrier stands between each two. */
static void
add_fills (
    GschedTransaction *transaction, GschedReplica *replica, guint count, guint stride, GschedJob *gate, GschedJob *join)
{
  static const guint8 zeros[8] = { 0 };

  for (guint64 i = 0; i < count; i++)
    {
      GschedJob *fill = gsched_add_fill (
          transaction, gsched_replica_use (replica, i * stride, SMALL_BYTES, GSCHED_ACCESS_WRITE, 0), zeros);

      gsched_job_depend_on (fill, gate, GSCHED_EDGE_ORDER);
      gsched_job_depend_on (join, fill, GSCHED_EDGE_DATA);
    }
}

static gboolean
add_trial (
    GschedTransaction *transaction, const Bench *bench, Trial trial, GschedJob *gate, GschedJob *join, GError **error)
{
  GschedReplica *source = trial == UPLOAD ? bench->staging : bench->own;
  GschedReplica *target = trial == DOWNLOAD ? bench->staging : bench->own;
  guint64 bytes = trial == COPY ? bench->copy_bytes : TRANSFER_BYTES;
  guint64 target_offset = trial == COPY ? bytes : 0;

  if (trial < COPY)
    {
      guint n_fills = trial == ONE_FILL ? 1 : N_SMALL;
      guint64 stride = trial == INDEPENDENT_FILLS ? SMALL_BYTES : 0;

      add_fills (transaction, bench->own, n_fills, stride, gate, join);
      return TRUE;
    }
  if (source == NULL || target == NULL)
    return TRUE;

  return gsched_add_transfer (transaction, gsched_replica_use (source, 0, bytes, GSCHED_ACCESS_READ, 0),
                              gsched_replica_use (target, target_offset, bytes, GSCHED_ACCESS_WRITE, 0), gate, join,
                              error);
}

/* Lowers @best_us to the time that the trial takes, if that is less. */
static gboolean
time_trial (const Bench *bench, Trial trial, double *best_us, GError **error)
{
  g_autoptr (GschedJob) gate = gsched_job_new_join (bench->system);
  g_autoptr (GschedJob) join = NULL;
  GschedTransaction transaction;
  gboolean is_added;
  double start_us, elapsed_us;

  /* The jobs wait behind a gate, so that making them is not timed. */
  gsched_transaction_begin (&transaction, bench->system, GSCHED_PRIORITY_HIGH);
  join = gsched_job_ref (gsched_transaction_add_join (&transaction));
  is_added = add_trial (&transaction, bench, trial, gate, join, error);
  gsched_transaction_end (&transaction);

  start_us = gsched_now_us ();
  gsched_job_release (gate, NULL);
  if (!is_added || !gsched_job_wait (join, -1, TRUE, NULL, error))
    return FALSE;

  elapsed_us = gsched_now_us () - start_us;
  *best_us = MIN (*best_us, elapsed_us);
  return TRUE;
}

/* What a trial took beyond one submission. Noise may hide that, so it counts for a tenth of the time at least. */
static double
beyond_submission (const double *times, Trial trial)
{
  return MAX (times[trial] - times[ONE_FILL], times[trial] / 10);
}

static gboolean
measure (const Bench *bench, GschedSpeed *speed, GError **error)
{
  double copy_bytes = (double) bench->copy_bytes;
  double transfer_bytes = TRANSFER_BYTES;
  double times[N_TRIALS];

  for (guint trial = 0; trial < N_TRIALS; trial++)
    {
      times[trial] = INFINITY;
      for (guint repeat = 0; repeat < N_REPEATS; repeat++)
        if (!time_trial (bench, trial, &times[trial], error))
          return FALSE;
    }

  /* Without staging memory, an upload or a download is a copy. */
  if (bench->staging == NULL)
    {
      times[UPLOAD] = times[COPY];
      times[DOWNLOAD] = times[COPY];
      transfer_bytes = copy_bytes;
    }

  *speed = (GschedSpeed){
    .submit_us = times[ONE_FILL],
    .launch_us = beyond_submission (times, INDEPENDENT_FILLS) / N_SMALL,
    .barrier_us = MAX (times[CHAINED_FILLS] - times[INDEPENDENT_FILLS], 0) / N_SMALL,
    .bytes_per_us = 2 * copy_bytes / beyond_submission (times, COPY),
    .upload_bytes_per_us = transfer_bytes / beyond_submission (times, UPLOAD),
    .download_bytes_per_us = transfer_bytes / beyond_submission (times, DOWNLOAD),
  };
  return TRUE;
}

/* What it has allocated is to be dropped, also on failure. */
static gboolean
allocate (GschedTransaction *transaction, Bench *bench, GschedPool *pool, GError **error)
{
  GschedPool *staging;

  bench->own = gsched_replica_new (transaction, pool, 2 * bench->copy_bytes, error);
  if (bench->own == NULL || gsched_pool_is_mapped (pool))
    return bench->own != NULL;

  staging = gsched_memory_manager_get_staging_pool (pool->memory, pool->device);
  bench->staging = gsched_replica_new (transaction, staging, TRANSFER_BYTES, error);
  return bench->staging != NULL;
}

static guint64
choose_copy_bytes (const GschedPool *pool, guint64 free_bytes)
{
  guint64 bytes = gsched_pool_is_mapped (pool) ? HOST_COPY_BYTES : DISCRETE_COPY_BYTES;

  /* A software GPU is slower than any memory. */
  if (gsched_device_state_is_software (pool->device))
    return TRANSFER_BYTES;

  bytes = MIN (bytes, free_bytes / BUDGET_DIVISOR);
  bytes = MIN (bytes, gsched_pool_get_max_allocation (pool) / 2);
  return MAX (bytes / TRANSFER_BYTES, 1) * TRANSFER_BYTES;
}

static gboolean
is_calibrated (GschedDeviceState *device)
{
  GSCHED_LOCKED (&device->system->order_lock);

  return device->is_calibrated;
}

gboolean
gsched_engine_calibrate (GschedEngine *engine, GschedDeviceState *device, gboolean again, GError **error)
{
  GschedPool *pool = gsched_memory_manager_get_own_pool (engine->memory, device);
  guint64 all_bytes = device->adapter != NULL ? device->adapter->memory_bytes : gsched_cpu_get_memory_bytes ();
  Bench bench = { .system = engine->system };
  GschedTransaction transaction;
  gboolean is_measured;
  GschedSpeed speed;

  if (!again && is_calibrated (device))
    return TRUE;

  gsched_transaction_begin (&transaction, engine->system, GSCHED_PRIORITY_HIGH);
  bench.copy_bytes = choose_copy_bytes (pool, gsched_pool_count_free_bytes (pool));
  is_measured = allocate (&transaction, &bench, pool, error);
  gsched_transaction_end (&transaction);

  if (is_measured)
    is_measured = measure (&bench, &speed, error);

  gsched_transaction_begin (&transaction, engine->system, GSCHED_PRIORITY_HIGH);
  if (bench.own != NULL)
    gsched_replica_drop (&transaction, bench.own);
  if (bench.staging != NULL)
    gsched_replica_drop (&transaction, bench.staging);
  if (is_measured)
    {
      device->speed = speed;
      device->is_calibrated = TRUE;
    }
  gsched_transaction_end (&transaction);
  gsched_pool_trim (pool);
  if (!is_measured)
    return FALSE;

  gsched_memory_manager_forget_model (engine->memory);
  /* The validation layer's times are not the device's, and nor are those of a copy that a small budget cut short. */
  if (!(engine->debug & (GSCHED_DEBUG_VALIDATE | GSCHED_DEBUG_PRINTF | GSCHED_DEBUG_BOUNDS)) &&
      bench.copy_bytes == choose_copy_bytes (pool, all_bytes))
    gsched_speed_save (&speed, device->adapter, device->n_workers);
  return TRUE;
}
