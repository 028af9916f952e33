/* Looks at a loop's body once, to decide how its rounds are run.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/replay/gsched-loop.h"

static guint32
find_stream_queue (const GschedLoop *loop, const GschedProgram *program, const GschedSchedule *schedule)
{
  const GschedStep *body = &schedule->steps.data[loop->step + 1];
  gboolean is_on_cpu = gsched_queue_device (body->queue) == GSCHED_HOST;

  /* A submission to the CPU is one recording, whose links are those of one chunk. */
  if (is_on_cpu && schedule->chunks.data[loop->chunk].n_inner > 1)
    return GSCHED_NONE;
  if (!is_on_cpu && gsched_queue_kind (body->queue) != GSCHED_QUEUE_COMPUTE)
    return GSCHED_NONE;

  for (const GschedStep *step = body; step < body + loop->n_steps; step++)
    {
      const GschedRoutine *routine = program->actions.data[step->node].routine;
      gboolean is_callback = step->kind == GSCHED_STEP_NODE && routine != NULL && routine->on_main;

      if (step->queue != body->queue || step->kind == GSCHED_STEP_LOOP || is_callback)
        return GSCHED_NONE;
    }
  return body->queue;
}

static void
weigh_body (GschedLoop *loop, const GschedProgram *program, const GschedSchedule *schedule)
{
  guint32 node = schedule->steps.data[loop->step].node;

  for (guint32 index = loop->step + 1; index <= loop->step + loop->n_steps; index++)
    {
      const GschedStep *step = &schedule->steps.data[index];
      const GschedAction *action = &program->actions.data[step->node];

      loop->planned_us += step->cost_us;
      if (step->kind == GSCHED_STEP_NODE && (action->has_size_from || action->parent != node))
        loop->is_uneven = TRUE;
    }
}

/* The test's own operand may be a passing copy. The loop's is where the state lies between rounds. */
static const GschedOperand *
find_state (const GschedLoop *loop, const GschedProgram *program, const GschedSchedule *schedule)
{
  const GschedStep *step = &schedule->steps.data[loop->step];
  const GschedNode *test = &program->problem.nodes.data[step->node + 1];
  guint32 root = program->problem.uses.data[test->first_use + GSCHED_TEST_STATE].root;

  for (guint32 i = 0; i < step->n_operands; i++)
    {
      const GschedOperand *operand = &schedule->operands.data[step->first_operand + i];

      if (operand->place != GSCHED_NONE && schedule->places.data[operand->place].root == root)
        return operand;
    }
  g_assert_not_reached ();
}

static void
plan_readback (GschedLoop *loop, GschedEngine *engine, const GschedSchedule *schedule)
{
  const GschedPool *pool = &engine->memory->pools[schedule->places.data[loop->state->place].pool];
  const GschedDeviceState *device = pool->device;

  /* In a stream the next burst writes the state while the host looks, so even mapped memory will not do. */
  if (gsched_pool_is_mapped (pool) && !gsched_loop_streams_on_gpu (loop))
    return;

  gsched_assert (device->index != GSCHED_HOST);
  loop->readback_pool = gsched_memory_manager_get_staging_pool (engine->memory, device);
  loop->slot_bytes = gsched_pool_round_up (loop->readback_pool, sizeof (GschedLoopState));
  loop->slot_bytes = gsched_align_up (loop->slot_bytes, MAX (device->adapter->coherence_bytes, 1));
}

GschedLoop
gsched_loop_describe (GschedEngine *engine, const GschedProgram *program, const GschedSchedule *schedule, guint32 chunk)
{
  const GschedChunk *own = &schedule->chunks.data[chunk];
  const GschedChunk *last = own + own->n_inner;
  const GschedAction *action = &program->actions.data[schedule->steps.data[own->first_step].node];
  GschedLoop loop = {
    .chunk = chunk,
    .step = own->first_step,
    .n_steps = last->first_step + last->n_steps - (own->first_step + 1),
    .first_data = action->first_data,
    .stream_queue = GSCHED_NONE,
    .may_stop = action->may_stop,
    .readback_base = GSCHED_NONE,
  };

  gsched_assert (own->n_steps == 1 && action->n_data == sizeof (guint64));

  /* The planner may have dropped all of a body. */
  if (loop.n_steps == 0)
    {
      loop.may_stop = FALSE;
      return loop;
    }

  loop.stream_queue = find_stream_queue (&loop, program, schedule);
  weigh_body (&loop, program, schedule);
  if (loop.may_stop)
    {
      loop.state = find_state (&loop, program, schedule);
      plan_readback (&loop, engine, schedule);
    }
  return loop;
}
