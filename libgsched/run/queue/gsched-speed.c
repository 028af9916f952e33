/* Guesses, loads and saves a device's speed.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/queue/gsched-speed.h"

#include "base/gsched-cache.h"
#include "device/cpu/gsched-workers.h"

/* Until a device is measured, it is taken for a modest one of its type. */
static GschedSpeed
guess_speed (const GschedAdapter *adapter)
{
  if (adapter == NULL)
    return (GschedSpeed){
      .launch_us = 0.1,
      .submit_us = 10,
      .bytes_per_us = 10000,
      .upload_bytes_per_us = 10000,
      .download_bytes_per_us = 10000,
    };

  if (adapter->type == GSCHED_ADAPTER_SOFTWARE)
    return (GschedSpeed){
      .launch_us = 30,
      .submit_us = 60,
      .bytes_per_us = 2000,
      .upload_bytes_per_us = 5000,
      .download_bytes_per_us = 5000,
    };

  return (GschedSpeed){
    .launch_us = 0.4,
    .barrier_us = 2,
    .submit_us = 15,
    .bytes_per_us = adapter->type == GSCHED_ADAPTER_DISCRETE ? 300000 : 40000,
    .upload_bytes_per_us = 12000,
    .download_bytes_per_us = 12000,
  };
}

/* It starts with the version of the method of measuring. */
static char *
make_cache_key (const GschedAdapter *adapter, guint n_workers)
{
  if (adapter == NULL)
    return g_strdup_printf ("2 cpu %u %u", gsched_count_cores (), n_workers);
  return g_strdup_printf ("2 %s %d", adapter->identity, adapter->shares_memory);
}

gboolean
gsched_speed_load (GschedSpeed *speed, const GschedAdapter *adapter, guint n_workers)
{
  g_autofree char *key = make_cache_key (adapter, n_workers);
  g_autoptr (GBytes) saved = gsched_cache_load ("speed", key);

  if (saved == NULL || g_bytes_get_size (saved) != sizeof *speed)
    {
      *speed = guess_speed (adapter);
      return FALSE;
    }
  memcpy (speed, g_bytes_get_data (saved, NULL), sizeof *speed);
  return TRUE;
}

void
gsched_speed_save (const GschedSpeed *speed, const GschedAdapter *adapter, guint n_workers)
{
  g_autofree char *key = make_cache_key (adapter, n_workers);

  gsched_cache_store ("speed", key, speed, sizeof *speed);
}
