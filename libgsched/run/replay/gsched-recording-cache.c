/* Finds the recording of a segment that matches a run, or records the segment again.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/replay/gsched-recording-cache.h"

#include "run/replay/gsched-command-array.h"
#include "run/replay/gsched-loop-commands.h"

#define OLDEST (GSCHED_CACHED_RECORDINGS - 1)

/* @index counts the segment's bases. */
static GschedRecordedAddress
get_address (const GschedSegment *segment, const GschedRunBindings *bindings, guint32 index)
{
  const GschedBaseAddress *address = &bindings->addresses[segment->bases.data[index]];
  const GschedResource *resource = &address->replica->resource;
  const GschedBlock *block = gsched_resource_get_block (resource, gsched_queue_device (segment->queue));

  return (GschedRecordedAddress){
    .block_id = block->backend != NULL ? block->id : (guintptr) block->mapped,
    .offset = resource->offset + address->offset,
    .block = (guintptr) block,
  };
}

static gboolean
has_address (const GschedCachedRecording *cached,
             const GschedSegment *segment,
             const GschedRunBindings *bindings,
             guint32 index)
{
  GschedRecordedAddress address = get_address (segment, bindings, index);
  const GschedRecordedAddress *recorded = &cached->addresses[index];

  return recorded->block_id == address.block_id && recorded->offset == address.offset &&
         recorded->block == address.block;
}

/* The action of a step that has data, or NULL. */
static const GschedAction *
find_action_with_data (const GschedExecutable *executable, guint32 index)
{
  const GschedStep *step = &executable->schedule->steps.data[index];
  const GschedAction *action = &executable->program->actions.data[step->node];

  return step->kind == GSCHED_STEP_NODE && action->n_data > 0 ? action : NULL;
}

static gboolean
has_data (const GschedCachedRecording *cached, const GschedSegment *segment, const GschedRunBindings *bindings)
{
  gsize offset = 0;

  for (guint32 step = segment->first_step; step < segment->first_step + segment->n_steps; step++)
    {
      const GschedAction *action = find_action_with_data (bindings->executable, step);

      if (action == NULL)
        continue;
      if (memcmp (cached->data + offset, bindings->data + action->first_data, action->n_data) != 0)
        return FALSE;
      offset += action->n_data;
    }
  return TRUE;
}

static gboolean
matches (const GschedCachedRecording *cached, const GschedSegment *segment, const GschedRunBindings *bindings)
{
  for (guint32 i = 0; i < segment->bases.len; i++)
    if (!has_address (cached, segment, bindings, i))
      return FALSE;
  return cached->data_serial == bindings->data_serial || has_data (cached, segment, bindings);
}

/* Puts @cached first, and moves the entries before @index back over that one. */
static void
put_first (GschedSegment *segment, guint index, GschedCachedRecording cached)
{
  memmove (&segment->cache[1], &segment->cache[0], index * sizeof cached);
  segment->cache[0] = cached;
}

/* Recording @is_quick if the segment is short, and has its pipelines from an earlier time. */
static GschedRecording *
find_recording (GschedBatching *batching, GschedSegment *segment, const GschedRunBindings *bindings, gboolean *is_quick)
{
  GSCHED_LOCKED (&batching->lock);

  *is_quick = segment->n_steps * MAX (segment->n_rounds, 1) <= GSCHED_FEW_STEPS && segment->cache[0].recording != NULL;

  for (guint index = 0; index < GSCHED_CACHED_RECORDINGS && segment->cache[index].recording != NULL; index++)
    {
      GschedCachedRecording cached = segment->cache[index];

      if (!matches (&cached, segment, bindings))
        continue;

      /* The next run with this serial need not compare the data. */
      cached.data_serial = bindings->data_serial;
      put_first (segment, index, cached);
      return gsched_recording_ref (cached.recording);
    }
  return NULL;
}

/* Marks the steps that differ from the latest recording, so that the next batching can give them a short segment. */
static void
mark_varying_steps_locked (GschedBatching *batching, const GschedSegment *segment, const GschedRunBindings *bindings)
{
  const GschedExecutable *executable = bindings->executable;
  const GschedCachedRecording *latest = &segment->cache[0];
  g_autofree guint8 *has_moved = g_malloc0 (executable->bases.len + 1);
  gsize offset = 0;

  gsched_assert_locked (&batching->lock);

  /* A few addresses often come in turns, so they count only once the cache is full. */
  if (segment->cache[OLDEST].recording != NULL)
    for (guint32 i = 0; i < segment->bases.len; i++)
      has_moved[segment->bases.data[i]] = !has_address (latest, segment, bindings, i);

  for (guint32 index = segment->first_step; index < segment->first_step + segment->n_steps; index++)
    {
      const GschedStep *step = &executable->schedule->steps.data[index];
      const GschedAction *action = find_action_with_data (executable, index);

      for (guint32 i = 0; i < step->n_operands; i++)
        {
          guint32 place = executable->schedule->operands.data[step->first_operand + i].place;

          if (place != GSCHED_NONE && has_moved[executable->place_bases[place]])
            batching->varies[index] = TRUE;
        }
      if (action == NULL)
        continue;
      if (memcmp (latest->data + offset, bindings->data + action->first_data, action->n_data) != 0)
        batching->varies[index] = TRUE;
      offset += action->n_data;
    }
  gsched_batching_check_segment_locked (batching, segment);
}

/* An entry for @recording, with a copy of all that was baked into it. */
static GschedCachedRecording
make_entry (GschedRecording *recording, const GschedSegment *segment, const GschedRunBindings *bindings)
{
  GschedRecordedAddress *addresses = g_new (GschedRecordedAddress, segment->bases.len + 1);
  GByteArray *data = g_byte_array_new ();

  for (guint32 i = 0; i < segment->bases.len; i++)
    addresses[i] = get_address (segment, bindings, i);
  for (guint32 step = segment->first_step; step < segment->first_step + segment->n_steps; step++)
    {
      const GschedAction *action = find_action_with_data (bindings->executable, step);

      if (action != NULL)
        g_byte_array_append (data, bindings->data + action->first_data, action->n_data);
    }

  return (GschedCachedRecording){
    .recording = gsched_recording_ref (recording),
    .addresses = addresses,
    .data = g_byte_array_free (data, FALSE),
    .data_serial = bindings->data_serial,
  };
}

static GschedRecording *
record_segment (const GschedSegment *segment, const GschedRunBindings *bindings, GError **error)
{
  GschedBackend *backend = gsched_executable_get_device (bindings->executable, segment->queue)->backend;
  GschedCommandArray commands;
  GschedRecording *recording;

  if (segment->loop != NULL && segment->n_rounds > 0)
    return gsched_loop_record_rounds (segment->loop, bindings, segment->n_rounds, error);
  if (segment->loop != NULL)
    return gsched_loop_record_readback (segment->loop, bindings, segment->slot, error);

  gsched_command_array_init (&commands, bindings, segment->first_step, segment->n_steps);
  recording = backend->klass->record (backend, gsched_queue_kind (segment->queue), &commands.list, error);
  gsched_command_array_clear (&commands);
  return recording;
}

static GschedRecording *
record_and_cache (GschedBatching *batching, GschedSegment *segment, const GschedRunBindings *bindings, GError **error)
{
  gboolean is_gpu = gsched_queue_device (segment->queue) != GSCHED_HOST;
  gboolean may_be_split = is_gpu && segment->loop == NULL && segment->n_steps > GSCHED_FEW_STEPS;
  GschedRecording *recording;
  GschedCachedRecording newest;
  GschedCachedRecording oldest;

  /* Recording and freeing may take long, so both happen outside the lock. */
  recording = record_segment (segment, bindings, error);
  if (recording == NULL)
    return NULL;
  newest = make_entry (recording, segment, bindings);

  gsched_lock (&batching->lock);
  if (may_be_split && segment->cache[0].recording != NULL)
    mark_varying_steps_locked (batching, segment, bindings);
  oldest = segment->cache[OLDEST];
  put_first (segment, OLDEST, newest);
  gsched_unlock (&batching->lock);

  gsched_cached_recording_clear (&oldest);
  return recording;
}

GschedPrepareResult
gsched_recording_cache_get (GschedBatching *batching,
                            GschedSegment *segment,
                            const GschedRunBindings *bindings,
                            gboolean must_be_quick,
                            GschedRecording **recording,
                            GError **error)
{
  gboolean is_quick;

  *recording = find_recording (batching, segment, bindings, &is_quick);
  if (*recording != NULL)
    return GSCHED_PREPARE_DONE;
  if (must_be_quick && !is_quick)
    return GSCHED_PREPARE_TOO_SLOW;

  *recording = record_and_cache (batching, segment, bindings, error);
  return *recording != NULL ? GSCHED_PREPARE_DONE : GSCHED_PREPARE_FAILED;
}
