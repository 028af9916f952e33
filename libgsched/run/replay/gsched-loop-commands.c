/* Unrolls a loop's body into one list of commands, and gets a loop's state to the host.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/replay/gsched-loop-commands.h"

#include "run/replay/gsched-command-array.h"

typedef GSCHED_VECTOR (GschedCommand) Commands;

static GschedRecording *
record (const GschedRunBindings *bindings, guint queue, const GschedCommandList *list, GError **error)
{
  GschedBackend *backend = gsched_executable_get_device (bindings->executable, queue)->backend;

  return backend->klass->record (backend, gsched_queue_kind (queue), list, error);
}

static void
append_commands (Commands *commands, const GschedCommandList *list)
{
  for (guint32 i = 0; i < list->count; i++)
    gsched_vector_push (commands, list->commands[i]);
}

/* A barrier starts each chunk of each round. */
static GschedRecording *
record_for_gpu (const GschedLoop *loop, const GschedRunBindings *bindings, guint32 n_rounds, GError **error)
{
  const GschedChunk *own = &bindings->executable->schedule->chunks.data[loop->chunk];
  g_autofree GschedCommandArray *arrays = g_new (GschedCommandArray, own->n_inner);
  Commands commands = { 0 };
  GschedRecording *recording;

  for (guint32 i = 0; i < own->n_inner; i++)
    {
      gsched_command_array_init (&arrays[i], bindings, own[1 + i].first_step, own[1 + i].n_steps);
      arrays[i].commands[0].barrier = TRUE;
    }
  for (guint32 round = 0; round < n_rounds; round++)
    for (guint32 i = 0; i < own->n_inner; i++)
      append_commands (&commands, &arrays[i].list);

  recording = record (bindings, loop->stream_queue,
                      &(GschedCommandList){ .commands = commands.data, .count = commands.len }, error);
  for (guint32 i = 0; i < own->n_inner; i++)
    gsched_command_array_clear (&arrays[i]);
  gsched_vector_clear (&commands);
  return recording;
}

/* A list for the CPU while it is built. Links order it, and the last command of each round follows all the others. */
typedef struct
{
  Commands commands;
  GschedIndices first_links;
  GschedIndices links;
} LinkedList;

/* The commands that no other waits for. */
static GschedIndices
find_sinks (const GschedCommandList *body)
{
  g_autofree guint8 *is_awaited = g_malloc0 (body->count);
  GschedIndices sinks = { 0 };

  for (guint32 link = body->first_links[0]; link < body->first_links[body->count]; link++)
    is_awaited[body->links[link] - body->link_base] = TRUE;
  for (guint32 i = 0; i < body->count; i++)
    if (!is_awaited[i])
      gsched_vector_push (&sinks, i);
  return sinks;
}

static void
append_linked_round (LinkedList *list, const GschedCommandList *body, const GschedIndices *sinks)
{
  static const GschedRegion no_bytes = { 0 };
  guint32 start = list->commands.len;

  append_commands (&list->commands, body);
  for (guint32 i = 0; i < body->count; i++)
    {
      if (start > 0 && body->first_links[i] == body->first_links[i + 1])
        gsched_vector_push (&list->links, start - 1);
      for (guint32 link = body->first_links[i]; link < body->first_links[i + 1]; link++)
        gsched_vector_push (&list->links, start + body->links[link] - body->link_base);
      gsched_vector_push (&list->first_links, list->links.len);
    }
  if (sinks->len == 1)
    return;

  /* A fill of no bytes joins them, which spares a link from each sink to each root of the next round. */
  gsched_vector_push (&list->commands,
                      (GschedCommand){ .kind = GSCHED_COMMAND_FILL, .n_regions = 1, .regions = &no_bytes });
  GSCHED_EACH (sink, sinks)
    gsched_vector_push (&list->links, start + *sink);
  gsched_vector_push (&list->first_links, list->links.len);
}

static GschedRecording *
record_for_cpu (const GschedLoop *loop, const GschedRunBindings *bindings, guint32 n_rounds, GError **error)
{
  GschedCommandArray body;
  GschedIndices sinks;
  LinkedList list = { 0 };
  GschedRecording *recording;

  gsched_command_array_init (&body, bindings, loop->step + 1, loop->n_steps);
  sinks = find_sinks (&body.list);
  gsched_vector_push (&list.first_links, 0);
  for (guint32 round = 0; round < n_rounds; round++)
    append_linked_round (&list, &body.list, &sinks);

  recording = record (bindings, loop->stream_queue,
                      &(GschedCommandList){
                          .commands = list.commands.data,
                          .count = list.commands.len,
                          .first_links = list.first_links.data,
                          .links = list.links.data,
                      },
                      error);
  gsched_vector_clear (&list.commands);
  gsched_vector_clear (&list.first_links);
  gsched_vector_clear (&list.links);
  gsched_vector_clear (&sinks);
  gsched_command_array_clear (&body);
  return recording;
}

GschedRecording *
gsched_loop_record_rounds (const GschedLoop *loop, const GschedRunBindings *bindings, guint32 n_rounds, GError **error)
{
  gsched_assert (loop->stream_queue != GSCHED_NONE && n_rounds > 0);

  if (gsched_loop_streams_on_gpu (loop))
    return record_for_gpu (loop, bindings, n_rounds, error);
  return record_for_cpu (loop, bindings, n_rounds, error);
}

/* The bytes of a state at @offset from a base. That is never shared memory, so all devices reach it by one block. */
static GschedRegion
get_state_region (const GschedRunBindings *bindings, guint32 base, guint64 offset, GschedAccess access)
{
  GschedResourceUse use =
      gsched_base_address_get_use (&bindings->addresses[base], offset, sizeof (GschedLoopState), access);

  return gsched_use_get_region (&use, GSCHED_HOST);
}

static GschedRegion
find_state (const GschedLoop *loop, const GschedRunBindings *bindings)
{
  const GschedExecutable *executable = bindings->executable;
  const GschedPlace *place = &executable->schedule->places.data[loop->state->place];

  gsched_assert (place->start == 0 && place->size >= sizeof (GschedLoopState));

  return get_state_region (bindings, executable->place_bases[loop->state->place], place->offset, GSCHED_ACCESS_READ);
}

static GschedRegion
find_slot (const GschedLoop *loop, const GschedRunBindings *bindings, guint slot, GschedAccess access)
{
  gsched_assert (loop->readback_pool != NULL && slot < GSCHED_BURSTS_IN_FLIGHT);

  return get_state_region (bindings, loop->readback_base, loop->readback_offset + slot * loop->slot_bytes, access);
}

GschedRecording *
gsched_loop_record_readback (const GschedLoop *loop, const GschedRunBindings *bindings, guint slot, GError **error)
{
  const GschedExecutable *executable = bindings->executable;
  GschedRegion regions[] = { find_state (loop, bindings), find_slot (loop, bindings, slot, GSCHED_ACCESS_WRITE) };
  GschedCommand copy = {
    .kind = GSCHED_COMMAND_COPY,
    .barrier = TRUE,
    .n_regions = G_N_ELEMENTS (regions),
    .regions = regions,
    .label = executable->program->actions.data[executable->schedule->steps.data[loop->step].node].name,
  };

  return record (bindings, gsched_loop_get_readback_queue (loop), &(GschedCommandList){ .commands = &copy, .count = 1 },
                 error);
}

gboolean
gsched_loop_read_state (
    const GschedLoop *loop, const GschedRunBindings *bindings, guint slot, GschedLoopState *state, GError **error)
{
  GschedRegion region;

  if (loop->readback_pool != NULL)
    region = find_slot (loop, bindings, slot, GSCHED_ACCESS_READ);
  else
    region = find_state (loop, bindings);

  if (!gsched_region_sync (&region, GSCHED_ACCESS_READ, error))
    return FALSE;
  memcpy (state, gsched_region_pointer (&region), sizeof *state);
  return TRUE;
}
