/* Loads a schedule: makes its pipelines, and lists the memory that its runs need. It takes none of that memory.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/replay/gsched-executable.h"

#include "run/replay/gsched-batching.h"

static gboolean
make_pipelines (GschedExecutable *executable, GCancellable *cancellable, GError **error)
{
  const GschedAction *last_action = NULL;
  GschedPipeline *last_pipeline = NULL;
  const GschedDeviceState *last_unit = NULL;

  GSCHED_EACH (step, &executable->schedule->steps)
    {
      const GschedAction *action = &executable->program->actions.data[step->node];
      const GschedDeviceState *unit = gsched_engine_get_device (executable->engine, gsched_queue_device (step->queue));

      if (step->kind != GSCHED_STEP_NODE || action->kind != GSCHED_COMMAND_KERNEL || unit->adapter == NULL)
        continue;
      if (unit != last_unit || action->shader != last_action->shader || action->constants != last_action->constants)
        {
          if (g_cancellable_set_error_if_cancelled (cancellable, error))
            return FALSE;
          last_pipeline = unit->backend->klass->get_pipeline (unit->backend, action->shader, action->constants, error);
          if (last_pipeline == NULL)
            return gsched_fail_in (error, "Node “%s”: ", action->name);
          gsched_vector_push (&executable->holdings,
                              (GschedHolding){ last_pipeline, (GDestroyNotify) unit->backend->klass->unref_pipeline });
        }
      executable->pipelines[step->node] = last_pipeline;
      last_unit = unit;
      last_action = action;
    }
  return TRUE;
}

static void
list_bases (GschedExecutable *executable)
{
  const GschedSchedule *schedule = executable->schedule;
  GschedEngine *engine = executable->engine;

  GSCHED_EACH (arena, &schedule->arenas)
    gsched_vector_push (&executable->bases,
                        (GschedBase){ &engine->memory->pools[arena->pool],
                                      gsched_storage_new (engine->memory, arena->bytes, GSCHED_CONTENTS_SCRATCH),
                                      GSCHED_NONE, 1 });

  for (guint32 index = 0; index < schedule->places.len; index++)
    {
      const GschedPlace *place = &schedule->places.data[index];
      const GschedPort *port;
      guint32 number;

      executable->place_bases[index] = place->arena != GSCHED_NONE ? place->arena : executable->bases.len;
      if (place->arena != GSCHED_NONE)
        continue;

      number = gsched_program_find_port (executable->program, place->root);
      port = &executable->program->ports.data[number];
      gsched_vector_push (&executable->bases, (GschedBase){ &engine->memory->pools[place->pool], NULL, number, 1 });
      if (port->constant != NULL && executable->constants[number] == NULL)
        executable->constants[number] = gsched_storage_share_constant (engine->memory, port->constant, port->is_file);
    }
}

static void
find_alignments (GschedExecutable *executable)
{
  const GschedSchedule *schedule = executable->schedule;

  GSCHED_EACH (step, &schedule->steps)
    {
      const GschedAdapter *adapter =
          gsched_engine_get_device (executable->engine, gsched_queue_device (step->queue))->adapter;

      for (guint32 i = 0;
           step->kind == GSCHED_STEP_NODE && executable->pipelines[step->node] != NULL && i < step->n_operands; i++)
        {
          guint32 place = schedule->operands.data[step->first_operand + i].place;
          gboolean uniform = executable->program->actions.data[step->node].shader->bindings.data[i].uniform;
          GschedBase *base = place != GSCHED_NONE ? &executable->bases.data[executable->place_bases[place]] : NULL;

          if (base != NULL)
            base->alignment =
                MAX (base->alignment, uniform ? adapter->limits.uniform_alignment : adapter->limits.alignment);
        }
    }
}

GschedExecutable *
gsched_executable_new (GschedEngine *engine,
                       GschedProgram *program,
                       GschedSchedule *schedule,
                       const guint8 *data,
                       GCancellable *cancellable,
                       GError **error)
{
  GschedExecutable *executable = gsched_shared_new (GschedExecutable);

  executable->engine = gsched_engine_ref (engine);
  executable->program = gsched_program_ref (program);
  executable->schedule = gsched_schedule_ref (schedule);
  executable->pipelines = g_new0 (GschedPipeline *, program->actions.len + 1);
  executable->place_bases = gsched_indices_new (schedule->places.len, 0);
  executable->constants = g_new0 (GschedStorage *, program->ports.len + 1);
  if (!make_pipelines (executable, cancellable, error))
    {
      gsched_executable_unref (executable);
      return NULL;
    }
  list_bases (executable);
  find_alignments (executable);
  executable->slicing = gsched_batching_new (executable, data, NULL);
  return executable;
}

GschedExecutable *
gsched_executable_ref (GschedExecutable *executable)
{
  return gsched_shared_ref (executable);
}

void
gsched_engine_drop_program (GschedEngine *engine, GschedProgram *program)
{
  if (program->holds_closures)
    gsched_main_queue_defer (engine->system->main_queue, (GDestroyNotify) gsched_program_unref, program);
  else
    gsched_program_unref (program);
}

static void
executable_clear (gpointer data)
{
  GschedExecutable *executable = data;
  GschedProgram *program = executable->program;

  if (!gsched_engine_check_process (executable->engine, NULL))
    return;

  g_clear_pointer (&executable->slicing, gsched_batching_unref);
  g_clear_pointer (&executable->last_tail, gsched_job_unref);
  GSCHED_EACH (job, &executable->last_jobs)
    gsched_job_unref (*job);
  GSCHED_EACH (holding, &executable->holdings)
    holding->release (holding->data);
  GSCHED_EACH (base, &executable->bases)
    g_clear_pointer (&base->arena, gsched_storage_unref);
  for (guint32 port = 0; port < program->ports.len; port++)
    if (executable->constants[port] != NULL)
      gsched_storage_unshare_constant (executable->constants[port], program->ports.data[port].constant);

  gsched_vector_clear (&executable->last_jobs);
  gsched_vector_clear (&executable->holdings);
  gsched_vector_clear (&executable->bases);
  g_free (executable->pipelines);
  g_free (executable->place_bases);
  g_free (executable->constants);
  gsched_schedule_unref (executable->schedule);
  gsched_engine_drop_program (executable->engine, program);
  gsched_engine_unref (executable->engine);
}

void
gsched_executable_unref (GschedExecutable *executable)
{
  gsched_shared_unref (executable, executable_clear);
}
