/* Measures how fast a device launches, copies and transfers, in some tens of milliseconds, and keeps that on disk.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include <math.h>

#include "base/gsched-cache.h"
#include "device/cpu/gsched-workers.h"
#include "run/memory/gsched-transfer.h"

#define LARGE_BYTES (16 * GSCHED_MIB)
#define SMALL_BYTES 256
#define N_SMALL 128
/* The first time also compiles a kernel and faults the pages in. */
#define N_REPEATS 3

typedef enum
{
  ONE_FILL,
  APART_FILLS,
  CHAINED_FILLS,
  COPY,
  UPLOAD,
  DOWNLOAD,
  N_TRIALS
} Trial;

typedef struct
{
  GschedDeviceState *unit;
  guint64 bytes;
  GschedReplica *own;     /* of twice @bytes */
  GschedReplica *staging; /* NULL where the host shares the memory */
} Bench;

static char *
cache_key (const GschedDeviceState *unit)
{
  if (unit->adapter == NULL)
    return g_strdup_printf ("1 cpu %u %u", gsched_count_cores (), unit->engine->options.n_workers);
  return g_strdup_printf ("1 %s %d", unit->adapter->identity, unit->adapter->shares_memory);
}

/* Until a device is measured, it is taken for a modest one of its type. */
static GschedSpeed
guess_speed (const GschedAdapter *adapter)
{
  if (adapter == NULL)
    return (GschedSpeed){ 0.1, 0, 10, 10000, 10000, 10000 };
  if (adapter->type == GSCHED_ADAPTER_SOFTWARE)
    return (GschedSpeed){ 30, 0, 60, 2000, 5000, 5000 };
  return (GschedSpeed){ 0.4, 2, 15, adapter->type == GSCHED_ADAPTER_DISCRETE ? 300000 : 40000, 12000, 12000 };
}

void
gsched_device_state_recall_speed (GschedDeviceState *unit)
{
  g_autofree char *key = cache_key (unit);
  g_autoptr (GBytes) saved = gsched_cache_load ("speed", key);

  unit->speed = guess_speed (unit->adapter);
  unit->is_calibrated = saved != NULL && g_bytes_get_size (saved) == sizeof unit->speed;
  if (unit->is_calibrated)
    memcpy (&unit->speed, g_bytes_get_data (saved, NULL), sizeof unit->speed);
}

static gboolean
add_trial (GschedTransaction *batch, const Bench *bench, Trial trial, GschedJob *gate, GschedJob *join, GError **error)
{
  GschedResourceUse first = { bench->own, 0, bench->bytes }, second = { bench->own, bench->bytes, bench->bytes },
                    staged = { bench->staging, 0, bench->bytes };

  if (trial == COPY)
    return gsched_transfer (batch, first, second, gate, join, error);
  if (trial > COPY)
    return bench->staging == NULL || gsched_transfer (batch, trial == UPLOAD ? staged : first,
                                                      trial == UPLOAD ? first : staged, gate, join, error);

  for (guint i = 0; i < (trial == ONE_FILL ? 1 : N_SMALL); i++)
    {
      GschedJob *fill = gsched_fill (
          batch, (GschedResourceUse){ bench->own, trial == APART_FILLS ? i * SMALL_BYTES : 0, SMALL_BYTES },
          (const guint8[8]){ 0 });

      gsched_job_depend_on (fill, gate, GSCHED_EDGE_ORDER);
      gsched_job_depend_on (join, fill, GSCHED_EDGE_DATA);
    }
  return TRUE;
}

/* Lowers @best_us to the time that the trial takes, if that is less. */
static gboolean
time_trial (const Bench *bench, Trial trial, double *best_us, GError **error)
{
  GschedEngine *engine = bench->unit->engine;
  g_autoptr (GschedJob) gate = gsched_job_new_join (engine);
  g_autoptr (GschedJob) join = NULL;
  GschedTransaction batch;
  gboolean is_added;
  double start_us;

  gsched_transaction_begin (&batch, engine, GSCHED_PRIORITY_HIGH);
  join = gsched_job_ref (gsched_transaction_add (&batch, gsched_job_new_join (engine)));
  is_added = add_trial (&batch, bench, trial, gate, join, error);
  gsched_transaction_end (&batch);

  start_us = gsched_now_us ();
  gsched_job_release (gate, NULL);
  if (!is_added || !gsched_job_wait (join, -1, TRUE, NULL, error))
    return FALSE;
  start_us = gsched_now_us () - start_us;
  *best_us = MIN (*best_us, start_us);
  return TRUE;
}

/* What a trial took beyond one submission. Noise may hide that, so it counts for a tenth of the time at least. */
static double
beyond_one (const double *times, Trial trial)
{
  return MAX (times[trial] - times[ONE_FILL], times[trial] / 10);
}

static gboolean
measure (const Bench *bench, GschedSpeed *speed, GError **error)
{
  double times[N_TRIALS], bytes = (double) bench->bytes;

  for (guint trial = 0; trial < N_TRIALS; trial++)
    {
      times[trial] = INFINITY;
      for (guint repeat = 0; repeat < N_REPEATS; repeat++)
        if (!time_trial (bench, trial, &times[trial], error))
          return FALSE;
    }
  speed->submit_us = times[ONE_FILL];
  speed->launch_us = beyond_one (times, APART_FILLS) / N_SMALL;
  speed->barrier_us = MAX (times[CHAINED_FILLS] - times[APART_FILLS], 0) / N_SMALL;
  speed->bytes_per_us = 2 * bytes / beyond_one (times, COPY);
  speed->upload_bytes_per_us = bytes / beyond_one (times, bench->staging != NULL ? UPLOAD : COPY);
  speed->download_bytes_per_us = bytes / beyond_one (times, bench->staging != NULL ? DOWNLOAD : COPY);
  return TRUE;
}

gboolean
gsched_device_state_calibrate (GschedDeviceState *unit, gboolean again, GError **error)
{
  GschedEngine *engine = unit->engine;
  g_autofree char *key = cache_key (unit);
  Bench bench = { unit, LARGE_BYTES, NULL, NULL };
  gboolean is_measured = FALSE, is_known;
  GschedSpeed speed;
  GschedTransaction batch;

  gsched_transaction_begin (&batch, engine, GSCHED_PRIORITY_HIGH);
  is_known = unit->is_calibrated && !again;
  if (!is_known)
    bench.own = gsched_replica_new (&batch, &unit->own, 2 * bench.bytes, error);
  if (bench.own != NULL && !gsched_pool_is_mapped (&unit->own))
    bench.staging = gsched_replica_new (&batch, &unit->staging, bench.bytes, error);
  gsched_transaction_end (&batch);
  if (bench.own == NULL)
    return is_known;

  if (bench.staging != NULL || gsched_pool_is_mapped (&unit->own))
    is_measured = measure (&bench, &speed, error);

  gsched_transaction_begin (&batch, engine, GSCHED_PRIORITY_HIGH);
  gsched_replica_drop (&batch, bench.own);
  if (bench.staging != NULL)
    gsched_replica_drop (&batch, bench.staging);
  if (is_measured)
    unit->speed = speed;
  unit->is_calibrated |= is_measured;
  gsched_transaction_end (&batch);

  gsched_engine_forget_model (engine);
  /* The validation layer's times are not the device's. */
  if (is_measured && !(engine->options.debug & GSCHED_DEBUG_VALIDATE))
    gsched_cache_store ("speed", key, &speed, sizeof speed);
  return is_measured;
}
