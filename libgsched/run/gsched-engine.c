/* The life of an engine, and its memory of measured costs.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/gsched-engine.h"

#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/gsched-exit.h"
#include "run/queue/gsched-gpu-queue.h"

/* When it is full the history starts again; what is still in use is soon measured anew. */
#define MAX_HISTORY 65536

typedef struct
{
  guint64 key;
  float cost_us;
} Cost;

/* Looking at a page is much cheaper than asking for the process id. */
static guint8 *
make_fork_guard (void)
{
  guint8 *page = mmap (NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

  if (page == MAP_FAILED)
    return NULL;
  if (madvise (page, 1, MADV_WIPEONFORK) != 0)
    {
      munmap (page, 1);
      return NULL;
    }
  *page = TRUE;
  return page;
}

gboolean
gsched_engine_check_process (GschedEngine *engine, GError **error)
{
  if (G_LIKELY (engine->fork_guard != NULL ? *engine->fork_guard : getpid () == engine->process))
    return TRUE;
  return gsched_fail (error, RELEASED,
                      "The context belongs to the parent of this process, and cannot be used after fork()");
}

GschedEngine *
gsched_engine_new (const GschedEngineOptions *options)
{
  GschedEngine *engine = gsched_shared_new (GschedEngine);

  engine->options = *options;
  engine->options.devices = (const char *const *) g_strdupv ((char **) options->devices);
  engine->main_queue = gsched_main_queue_new ();
  engine->watcher = gsched_fd_watcher_new (engine->main_queue);
  engine->drm_device = -1;
  engine->fork_guard = make_fork_guard ();
  engine->process = getpid ();
  engine->refusals = g_ptr_array_new_with_free_func (g_free);
  engine->constants = g_hash_table_new (NULL, NULL);
  engine->history = g_hash_table_new_full (g_int64_hash, g_int64_equal, g_free, NULL);
  gsched_exit_hasten (engine);
  gsched_device_state_open (gsched_device_state_new (engine, "cpu", NULL, NULL), NULL);
  return engine;
}

GschedEngine *
gsched_engine_ref (GschedEngine *engine)
{
  return gsched_shared_ref (engine);
}

static void
engine_clear (gpointer data)
{
  GschedEngine *engine = data;

  for (guint unit = 0; unit < engine->n_units; unit++)
    gsched_device_state_free (engine->units[unit]);
  g_clear_pointer (&engine->vulkan, gsched_vulkan_free);
  g_clear_pointer (&engine->model, gsched_machine_model_unref);
  g_clear_error (&engine->vulkan_error);
  gsched_plan_cache_clear (&engine->plan_cache);
  gsched_vector_clear (&engine->callers);
  gsched_fd_watcher_free (engine->watcher);
  gsched_clear_fd (&engine->drm_device);
  g_ptr_array_unref (engine->refusals);
  g_hash_table_unref (engine->constants);
  g_hash_table_unref (engine->history);
  g_strfreev ((char **) engine->options.devices);
  if (engine->fork_guard != NULL)
    munmap (engine->fork_guard, 1);
  gsched_main_queue_release (engine->main_queue);
}

void
gsched_engine_unref (GschedEngine *engine)
{
  gsched_shared_unref (engine, engine_clear);
}

static void
await_all_jobs (GschedEngine *engine)
{
  for (;;)
    {
      guint ticket = gsched_main_queue_get_ticket (engine->main_queue);

      gsched_main_queue_drain (engine->main_queue, GSCHED_DRAIN_CALLS);
      if (atomic_load (&engine->n_unfinished) == 0)
        return;
      gsched_main_queue_sleep (engine->main_queue, ticket, GSCHED_DRAIN_CALLS, INFINITY);
    }
}

void
gsched_engine_close (GschedEngine *engine)
{
  gboolean at_home;

  if (!gsched_engine_check_process (engine, NULL))
    return;

  atomic_store (&engine->closing, TRUE);
  at_home = gsched_main_queue_enter (engine->main_queue);
  /* From inside its own work, the engine would wait for itself. */
  if (gsched_thread_is_helper () || (at_home && engine->callers.len > 0))
    {
      gsched_main_queue_defer (engine->main_queue, (GDestroyNotify) gsched_engine_close, engine);
      if (at_home)
        gsched_main_queue_leave (engine->main_queue);
      return;
    }

  gsched_fd_watcher_stop (engine->watcher);
  await_all_jobs (engine);
  gsched_exit_run (engine);
  engine->units[GSCHED_HOST]->backend->klass->stop (engine->units[GSCHED_HOST]->backend);
  if (at_home)
    {
      while (gsched_main_queue_has_tasks (engine->main_queue))
        gsched_main_queue_drain (engine->main_queue, GSCHED_DRAIN_ALL);
      gsched_main_queue_leave (engine->main_queue);
    }
  gsched_engine_unref (engine);
}

gboolean
gsched_engine_recall_cost (GschedEngine *engine, guint64 key, guint unit, float *cost_us)
{
  const Cost *cost;
  GSCHED_LOCKED (&engine->history_lock);

  key += unit;
  cost = g_hash_table_lookup (engine->history, &key);
  if (cost != NULL)
    *cost_us = cost->cost_us;
  return cost != NULL;
}

void
gsched_engine_note_cost (GschedEngine *engine, guint64 key, guint unit, float cost_us)
{
  Cost *cost;
  GSCHED_LOCKED (&engine->history_lock);

  key += unit;
  cost = g_hash_table_lookup (engine->history, &key);
  if (cost != NULL)
    {
      cost->cost_us = (cost->cost_us + cost_us) / 2;
      return;
    }
  if (g_hash_table_size (engine->history) == MAX_HISTORY)
    g_hash_table_remove_all (engine->history);
  cost = g_new (Cost, 1);
  *cost = (Cost){ key, cost_us };
  g_hash_table_add (engine->history, cost);
}
