/* Turns steps into commands, and keeps the last few recordings of each segment.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/replay/gsched-batching.h"

#include "run/memory/gsched-transfer.h"

static GschedDeviceState *
find_unit (const GschedRunBindings *frame, guint32 step)
{
  return gsched_engine_get_device (frame->executable->engine,
                                   gsched_queue_device (frame->executable->schedule->steps.data[step].queue));
}

static GschedRegion
locate (const GschedRunBindings *frame, const GschedOperand *operand, const GschedDeviceState *unit)
{
  const GschedPlace *place =
      operand->place != GSCHED_NONE ? &frame->executable->schedule->places.data[operand->place] : NULL;
  const GschedResourceUse *base = place != NULL ? &frame->bases[frame->executable->place_bases[operand->place]] : NULL;

  if (place == NULL)
    return (GschedRegion){ .access = operand->access };
  return gsched_use_get_region (&(GschedResourceUse){ base->resource,
                                                      base->offset + place->offset + operand->offset - place->start,
                                                      operand->size, operand->access },
                                unit->index);
}

static void
describe_step (const GschedRunBindings *frame, const GschedStep *step, GschedCommand *command)
{
  static const guint8 poison[8] = GSCHED_POISON;
  const GschedAction *action = &frame->executable->program->actions.data[step->node];

  command->label = action->name;
  if (step->kind != GSCHED_STEP_NODE)
    {
      command->kind = step->kind == GSCHED_STEP_TRANSFER ? GSCHED_COMMAND_COPY : GSCHED_COMMAND_FILL;
      command->data = poison;
      command->n_data = sizeof poison;
      return;
    }
  command->kind = action->kind;
  command->data = frame->data + action->first_data;
  command->n_data = action->n_data;
  if (action->kind != GSCHED_COMMAND_KERNEL)
    return;

  memcpy (command->size, command->data, GSCHED_SIZE_BYTES);
  command->data += GSCHED_SIZE_BYTES;
  command->n_data -= GSCHED_SIZE_BYTES;
  command->pipeline = frame->executable->pipelines[step->node];
  command->routine = action->routine;
  command->constants = action->constants;
}

void
gsched_command_array_init (GschedCommandArray *script,
                           const GschedRunBindings *frame,
                           guint32 first_step,
                           guint32 n_steps)
{
  const GschedSchedule *schedule = frame->executable->schedule;
  const GschedStep *steps = &schedule->steps.data[first_step];
  guint32 n_regions = 0;

  for (guint32 i = 0; i < n_steps; i++)
    n_regions += steps[i].n_operands;
  script->commands = g_new0 (GschedCommand, n_steps + 1);
  script->regions = g_new (GschedRegion, n_regions + 1);
  script->list = (GschedCommandList){ script->commands, n_steps, &schedule->waits.first[first_step],
                                      schedule->waits.list.data, first_step };

  n_regions = 0;
  for (guint32 i = 0; i < n_steps; i++)
    {
      const GschedStep *step = &steps[i];
      GschedCommand *command = &script->commands[i];

      command->barrier =
          first_step + i > schedule->chunks.data[step->chunk].first_step && step[-1].layer != step->layer;
      command->regions = &script->regions[n_regions];
      for (; command->n_regions < step->n_operands; command->n_regions++)
        script->regions[n_regions++] = locate (
            frame, &schedule->operands.data[step->first_operand + command->n_regions], find_unit (frame, first_step));
      describe_step (frame, step, command);
    }
}

void
gsched_command_array_clear (GschedCommandArray *script)
{
  g_clear_pointer (&script->commands, g_free);
  g_clear_pointer (&script->regions, g_free);
}

/* On the CPU a recording also holds the block's own address, which borrowed memory has no id to tell apart. */
static void
find_address (const GschedRunBindings *frame, const GschedSegment *segment, guint32 index, guint64 *address)
{
  const GschedResourceUse *base = &frame->bases[segment->bases.data[index]];
  const GschedBlock *block = gsched_resource_get_block (base->resource, find_unit (frame, segment->first_step)->index);

  address[0] = block->backend != NULL ? block->id : (guintptr) block->mapped;
  address[1] = base->resource->offset + base->offset;
  address[2] = (guintptr) block;
}

#define ADDRESS_LENGTH 3

static gboolean
has_address (const GschedCachedRecording *take,
             const GschedSegment *segment,
             const GschedRunBindings *frame,
             guint32 index)
{
  guint64 address[ADDRESS_LENGTH];

  find_address (frame, segment, index, address);
  return memcmp (address, &take->addresses[(gsize) index * ADDRESS_LENGTH], sizeof address) == 0;
}

static gboolean
has_addresses (const GschedCachedRecording *take, const GschedSegment *segment, const GschedRunBindings *frame)
{
  for (guint32 i = 0; i < segment->bases.len; i++)
    if (!has_address (take, segment, frame, i))
      return FALSE;
  return TRUE;
}

/* Compares the data of the segment's steps with @packed, or appends it to @copy. */
static gboolean
visit_data (const GschedSegment *segment, const GschedRunBindings *frame, const guint8 *packed, GByteArray *copy)
{
  const GschedStep *steps = &frame->executable->schedule->steps.data[segment->first_step];

  for (guint32 i = 0; i < segment->n_steps; i++)
    {
      const GschedAction *action = &frame->executable->program->actions.data[steps[i].node];

      if (steps[i].kind != GSCHED_STEP_NODE || action->n_data == 0)
        continue;
      if (copy != NULL)
        g_byte_array_append (copy, frame->data + action->first_data, action->n_data);
      else if (packed == NULL || memcmp (packed, frame->data + action->first_data, action->n_data) != 0)
        return FALSE;
      else
        packed += action->n_data;
    }
  return TRUE;
}

static void
move_to_front (GschedSegment *segment, guint index, GschedCachedRecording take)
{
  memmove (&segment->takes[1], &segment->takes[0], index * sizeof take);
  segment->takes[0] = take;
}

GschedRecording *
gsched_segment_find (GschedBatching *slicing,
                     GschedSegment *segment,
                     const GschedRunBindings *frame,
                     gboolean *is_quick)
{
  GSCHED_LOCKED (&slicing->lock);

  *is_quick = segment->n_steps <= GSCHED_FEW_STEPS && segment->takes[0].recording != NULL;

  for (guint index = 0; index < GSCHED_KEPT_RECORDINGS && segment->takes[index].recording != NULL; index++)
    {
      GschedCachedRecording take = segment->takes[index];

      if (!has_addresses (&take, segment, frame) ||
          (take.data_serial != frame->data_serial && !visit_data (segment, frame, take.data, NULL)))
        continue;
      take.data_serial = frame->data_serial;
      move_to_front (segment, index, take);
      return gsched_recording_ref (take.recording);
    }
  return NULL;
}

/* Marks the steps that differ from the latest recording. A few addresses often come in turns, so they count only once
 * all recordings are in use. */
static void
note_changes (GschedBatching *slicing, const GschedSegment *segment, const GschedRunBindings *frame)
{
  const GschedExecutable *executable = frame->executable;
  g_autofree guint8 *has_moved = g_malloc0 (executable->bases.len + 1);
  const guint8 *packed = segment->takes[0].data;

  for (guint32 i = 0; segment->takes[GSCHED_KEPT_RECORDINGS - 1].recording != NULL && i < segment->bases.len; i++)
    has_moved[segment->bases.data[i]] = !has_address (segment->takes, segment, frame, i);
  for (guint32 index = segment->first_step; index < segment->first_step + segment->n_steps; index++)
    {
      const GschedStep *step = &executable->schedule->steps.data[index];
      const GschedAction *action = &executable->program->actions.data[step->node];
      const GschedOperand *operands = &executable->schedule->operands.data[step->first_operand];

      for (guint32 i = 0; i < step->n_operands; i++)
        slicing->varies[index] |=
            operands[i].place != GSCHED_NONE && has_moved[executable->place_bases[operands[i].place]];
      if (step->kind != GSCHED_STEP_NODE || action->n_data == 0)
        continue;
      slicing->varies[index] |= memcmp (packed, frame->data + action->first_data, action->n_data) != 0;
      packed += action->n_data;
    }
  gsched_batching_reconsider (slicing, segment);
}

static void
take_clear (GschedCachedRecording *take)
{
  g_clear_pointer (&take->recording, gsched_recording_unref);
  g_free (take->addresses);
  g_free (take->data);
}

GschedRecording *
gsched_segment_record (GschedBatching *slicing, GschedSegment *segment, const GschedRunBindings *frame, GError **error)
{
  guint queue = frame->executable->schedule->steps.data[segment->first_step].queue;
  GschedBackend *backend = find_unit (frame, segment->first_step)->backend;
  GschedCachedRecording take = { .data_serial = frame->data_serial }, oldest;
  GschedCommandArray script;
  GByteArray *data;

  gsched_command_array_init (&script, frame, segment->first_step, segment->n_steps);
  take.recording = backend->klass->record (backend, gsched_queue_kind (queue), &script.list, error);
  gsched_command_array_clear (&script);
  if (take.recording == NULL)
    return NULL;

  data = g_byte_array_new ();
  visit_data (segment, frame, NULL, data);
  take.data = g_byte_array_free (data, FALSE);
  take.addresses = g_new (guint64, (gsize) segment->bases.len * ADDRESS_LENGTH + 1);
  for (guint32 i = 0; i < segment->bases.len; i++)
    find_address (frame, segment, i, &take.addresses[(gsize) i * ADDRESS_LENGTH]);
  gsched_recording_ref (take.recording);

  gsched_lock (&slicing->lock);
  if (find_unit (frame, segment->first_step)->adapter != NULL && segment->takes[0].recording != NULL &&
      segment->n_steps > GSCHED_FEW_STEPS)
    note_changes (slicing, segment, frame);
  oldest = segment->takes[GSCHED_KEPT_RECORDINGS - 1];
  move_to_front (segment, GSCHED_KEPT_RECORDINGS - 1, take);
  gsched_unlock (&slicing->lock);
  take_clear (&oldest);
  return take.recording;
}

void
gsched_segment_clear (GschedSegment *segment)
{
  for (guint index = 0; index < GSCHED_KEPT_RECORDINGS; index++)
    take_clear (&segment->takes[index]);
  gsched_vector_clear (&segment->bases);
}
