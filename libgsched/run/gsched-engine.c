/* Starts an engine, and shuts it down in order.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/gsched-engine.h"

#include "base/gsched-exit.h"

GschedEngine *
gsched_engine_new (const GschedDeviceOptions *options, guint64 gpu_budget)
{
  GschedEngine *engine = gsched_refcounted_new (GschedEngine);

  engine->system = gsched_job_system_new ();
  engine->devices = gsched_device_list_new (engine->system, options);
  engine->memory = gsched_memory_manager_new (engine->devices, gpu_budget);
  engine->debug = options->debug;
  gsched_exit_run_first (engine->system);
  return engine;
}

GschedEngine *
gsched_engine_ref (GschedEngine *engine)
{
  return gsched_refcounted_ref (engine);
}

static void
engine_clear (gpointer data)
{
  GschedEngine *engine = data;

  gsched_plan_cache_clear (&engine->plan_cache);
  gsched_shader_cache_clear (&engine->shader_cache);
  for (guint index = 0; index < GSCHED_MAX_DEVICES; index++)
    gsched_choices_clear (&engine->choices[index]);
  gsched_memory_manager_unref (engine->memory);
  gsched_device_list_unref (engine->devices);
  gsched_job_system_unref (engine->system);
}

void
gsched_engine_unref (GschedEngine *engine)
{
  gsched_refcounted_unref (engine, engine_clear);
}

void
gsched_engine_close (GschedEngine *engine)
{
  GschedJobSystem *system = engine->system;
  GschedBackend *cpu = gsched_engine_get_device (engine, GSCHED_HOST)->backend;
  gboolean is_on_context_thread;

  if (!gsched_engine_check_process (engine, NULL))
    return;

  system->is_closing = TRUE;

  /* From inside its own work, the engine would wait for itself. */
  if (gsched_job_system_is_within_work (system))
    {
      gsched_main_queue_defer (system->main_queue, (GDestroyNotify) gsched_engine_close, engine);
      return;
    }

  /* Once no job is left the devices can stop. Each GPU has registered that as an exit handler. */
  is_on_context_thread = gsched_main_queue_enter (system->main_queue);
  gsched_job_system_drain (system);
  gsched_exit_run (system);
  cpu->klass->stop (cpu);

  /* The last jobs have deferred their destroy-notifies. On any other thread they wait for the main loop. */
  if (is_on_context_thread)
    {
      while (gsched_main_queue_has_tasks (system->main_queue))
        gsched_main_queue_drain (system->main_queue, GSCHED_DRAIN_ALL);
      gsched_main_queue_leave (system->main_queue);
    }
  gsched_engine_unref (engine);
}
