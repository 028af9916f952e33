/* Loads a schedule: makes its pipelines, and lists the memory that its runs need. It takes none of that memory.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/replay/gsched-executable.h"

#include "base/gsched-parallel.h"

/* A pipeline that one or more steps run. */
typedef struct
{
  const GschedDeviceState *device;
  const GschedAction *action; /* the first that runs it */
  GschedPipeline *pipeline;
} PipelineRequest;

static guint
hash_request (gconstpointer key)
{
  const GschedAction *action = ((const PipelineRequest *) key)->action;
  guint64 hash = GPOINTER_TO_SIZE (action->shader);

  for (gsize i = 0; i < action->shader->constants.bytes; i++)
    hash = gsched_hash_mix (hash, action->constants[i]);
  return (guint) hash;
}

static gboolean
are_requests_equal (gconstpointer key_a, gconstpointer key_b)
{
  const PipelineRequest *a = key_a;
  const PipelineRequest *b = key_b;
  gsize size = a->action->shader->constants.bytes;

  if (a->device != b->device || a->action->shader != b->action->shader)
    return FALSE;
  return size == 0 || memcmp (a->action->constants, b->action->constants, size) == 0;
}

/* Appends the distinct @requests in the order of the steps, and returns each node's, or NULL. */
static PipelineRequest **
list_requests (const GschedExecutable *executable, GPtrArray *requests)
{
  PipelineRequest **by_node = g_new0 (PipelineRequest *, executable->program->actions.len + 1);
  g_autoptr (GHashTable) known = g_hash_table_new (hash_request, are_requests_equal);
  PipelineRequest *request = NULL;

  GSCHED_EACH (step, &executable->schedule->steps)
    {
      PipelineRequest wanted = {
        .device = gsched_executable_get_device (executable, step->queue),
        .action = &executable->program->actions.data[step->node],
      };

      if (step->kind != GSCHED_STEP_NODE || wanted.action->kind != GSCHED_COMMAND_KERNEL ||
          wanted.device->adapter == NULL)
        continue;

      /* Neighbours often run the same kernel, and then share one look-up. */
      if (request == NULL || !are_requests_equal (request, &wanted))
        request = g_hash_table_lookup (known, &wanted);
      if (request == NULL)
        {
          request = g_memdup2 (&wanted, sizeof wanted);
          g_ptr_array_add (requests, request);
          g_hash_table_add (known, request);
        }
      by_node[step->node] = request;
    }
  return by_node;
}

static gboolean
make_pipeline (guint32 index, gpointer requests, GError **error)
{
  PipelineRequest *request = g_ptr_array_index ((GPtrArray *) requests, index);
  GschedBackend *backend = request->device->backend;

  request->pipeline =
      backend->klass->get_pipeline (backend, request->action->shader, request->action->constants, error);
  if (request->pipeline == NULL)
    return gsched_fail_in (error, "Node “%s”: ", request->action->name);
  return TRUE;
}

static gboolean
make_pipelines (GschedExecutable *executable, GCancellable *cancellable, GError **error)
{
  g_autoptr (GPtrArray) requests = g_ptr_array_new_with_free_func (g_free);
  g_autofree PipelineRequest **by_node = list_requests (executable, requests);
  gboolean are_made = gsched_for_each_in_parallel (requests->len, make_pipeline, requests, cancellable, error);

  for (guint index = 0; index < requests->len; index++)
    {
      const PipelineRequest *request = g_ptr_array_index (requests, index);
      GschedHolding holding = {
        .data = request->pipeline,
        .release = (GDestroyNotify) request->device->backend->klass->unref_pipeline,
      };

      if (request->pipeline != NULL)
        gsched_vector_push (&executable->holdings, holding);
    }

  for (guint32 node = 0; node < executable->program->actions.len; node++)
    if (by_node[node] != NULL)
      executable->pipelines[node] = by_node[node]->pipeline;
  return are_made;
}

/* Whether an image in an arena has the room that the driver asks for. The planner may have had only an estimate. */
static gboolean
fits_its_place (const GschedExecutable *executable, const GschedPlace *place)
{
  const GschedProblem *problem = &executable->program->problem;
  const GschedImageMemory *measured = gsched_executable_get_image_memory (executable, place);
  guint32 n_devices = problem->image_memory.len / problem->images.len;
  const GschedImageMemory *planned =
      &problem->image_memory.data[(place->image - 1) * n_devices + gsched_pool_device (place->pool)];

  return measured->bytes <= planned->bytes && place->offset % measured->alignment == 0;
}

static gboolean
measure_images (GschedExecutable *executable, GError **error)
{
  GSCHED_EACH (place, &executable->schedule->places)
    {
      const GschedDeviceState *device = executable->engine->memory->pools[place->pool].device;
      const GschedImageType *image = gsched_executable_get_image (executable, place);
      const char *name;
      GschedImageMemory *memory;

      if (image == NULL)
        continue;

      name = executable->program->root_names.data[place->root];
      memory = gsched_executable_get_image_memory (executable, place);
      if (memory->bytes == 0 && !device->backend->klass->measure_image (device->backend, image, memory, error))
        return gsched_fail_in (error, "Tensor “%s”: ", name);
      if (place->arena != GSCHED_NONE && !fits_its_place (executable, place))
        return gsched_fail (error, UNSUPPORTED, "Tensor “%s”: its image takes more memory on %s than was planned", name,
                            device->id);
    }
  return TRUE;
}

/* The alignment that suits every image in an arena. */
static guint64
find_arena_alignment (const GschedExecutable *executable, guint32 arena)
{
  guint64 alignment = 1;

  GSCHED_EACH (place, &executable->schedule->places)
    if (place->arena == arena)
      alignment = MAX (alignment, gsched_executable_get_image_memory (executable, place)->alignment);
  return alignment;
}

static void
add_arena_base (GschedExecutable *executable, guint32 index)
{
  GschedMemoryManager *memory = executable->engine->memory;
  const GschedArena *arena = &executable->schedule->arenas.data[index];
  GschedBase base = { .pool = &memory->pools[arena->pool], .port = GSCHED_NONE, .alignment = 1 };

  if (arena->holds_images)
    base.arena = gsched_storage_new_image_arena (memory, arena->bytes, find_arena_alignment (executable, index));
  else
    base.arena = gsched_storage_new (memory, arena->bytes, GSCHED_CONTENTS_SCRATCH);
  gsched_vector_push (&executable->bases, base);
}

/* Returns the index of the new base. */
static guint32
add_port_base (GschedExecutable *executable, const GschedPlace *place)
{
  GschedMemoryManager *memory = executable->engine->memory;
  GschedBase base = {
    .pool = &memory->pools[place->pool],
    .port = gsched_program_find_port (executable->program, place->root),
    .alignment = 1,
    .image = gsched_executable_get_image (executable, place),
  };
  const GschedPort *port;

  gsched_assert (base.port != GSCHED_NONE);

  port = &executable->program->ports.data[base.port];
  if (port->constant != NULL && executable->constants[base.port] == NULL)
    executable->constants[base.port] = gsched_storage_share_constant (memory, port->constant, port->is_file);
  gsched_vector_push (&executable->bases, base);
  return executable->bases.len - 1;
}

/* Gives the slots of all loops that copy their states to one pool one base, which is scratch as an arena is. */
static void
add_readback_base (GschedExecutable *executable, GschedPool *pool)
{
  GschedBase base = { .pool = pool, .port = GSCHED_NONE, .alignment = 1 };
  guint64 bytes = 0;

  GSCHED_EACH (loop, &executable->loops)
    {
      if (loop->readback_pool != pool)
        continue;
      loop->readback_base = executable->bases.len;
      loop->readback_offset = bytes;
      bytes += GSCHED_BURSTS_IN_FLIGHT * loop->slot_bytes;
    }
  base.arena = gsched_storage_new (executable->engine->memory, bytes, GSCHED_CONTENTS_SCRATCH);
  gsched_vector_push (&executable->bases, base);
}

static void
list_loops (GschedExecutable *executable)
{
  const GschedSchedule *schedule = executable->schedule;

  for (guint32 chunk = 0; chunk < schedule->chunks.len; chunk++)
    if (schedule->steps.data[schedule->chunks.data[chunk].first_step].kind == GSCHED_STEP_LOOP)
      gsched_vector_push (&executable->loops,
                          gsched_loop_describe (executable->engine, executable->program, schedule, chunk));
}

static void
list_bases (GschedExecutable *executable)
{
  const GschedSchedule *schedule = executable->schedule;

  /* The arenas come first, so that an arena's index is also that of its base. */
  for (guint32 arena = 0; arena < schedule->arenas.len; arena++)
    add_arena_base (executable, arena);
  GSCHED_EACH (loop, &executable->loops)
    if (loop->readback_pool != NULL && loop->readback_base == GSCHED_NONE)
      add_readback_base (executable, loop->readback_pool);

  for (guint32 index = 0; index < schedule->places.len; index++)
    {
      const GschedPlace *place = &schedule->places.data[index];

      if (place->arena != GSCHED_NONE)
        executable->place_bases[index] = place->arena;
      else
        executable->place_bases[index] = add_port_base (executable, place);
    }
}

/* What a GPU demands of the start of the linear bytes that are a step's operand. */
static guint64
find_operand_alignment (const GschedExecutable *executable, const GschedStep *step, guint32 index)
{
  const GschedAdapter *adapter = gsched_executable_get_device (executable, step->queue)->adapter;
  const GschedAction *action = &executable->program->actions.data[step->node];
  GschedBindingKind kind;

  if (step->kind == GSCHED_STEP_CONVERT)
    return GSCHED_TEXEL_ALIGNMENT;
  if (step->kind != GSCHED_STEP_NODE || adapter == NULL)
    return 1;
  if (action->kind == GSCHED_COMMAND_TEST && index == GSCHED_TEST_FLAG)
    return executable->schedule->operands.data[step->first_operand + index].size;
  if (action->kind == GSCHED_COMMAND_TEST || index >= gsched_program_count_args (executable->program, step->node))
    return sizeof (guint32);
  if (executable->pipelines[step->node] == NULL)
    return 1;

  kind = action->shader->bindings.data[index].kind;
  if (kind == GSCHED_BINDING_ADDRESS)
    return GSCHED_TEXEL_ALIGNMENT;
  return kind == GSCHED_BINDING_UNIFORM_BUFFER ? adapter->limits.uniform_alignment : adapter->limits.alignment;
}

/* Raises the alignment of each base to what the steps that use it demand. */
static void
find_alignments (GschedExecutable *executable)
{
  const GschedSchedule *schedule = executable->schedule;

  GSCHED_EACH (step, &schedule->steps)
    {
      for (guint32 i = 0; i < step->n_operands; i++)
        {
          guint32 place = schedule->operands.data[step->first_operand + i].place;
          GschedBase *base;

          if (place == GSCHED_NONE || schedule->places.data[place].image != 0)
            continue;
          base = &executable->bases.data[executable->place_bases[place]];
          base->alignment = MAX (base->alignment, find_operand_alignment (executable, step, i));
        }
    }
}

GschedExecutable *
gsched_executable_new (
    GschedEngine *engine, GschedProgram *program, GschedSchedule *schedule, GCancellable *cancellable, GError **error)
{
  GschedExecutable *executable = g_new0 (GschedExecutable, 1);

  executable->engine = gsched_engine_ref (engine);
  executable->program = gsched_program_ref (program);
  executable->schedule = gsched_schedule_ref (schedule);
  executable->pipelines = g_new0 (GschedPipeline *, program->actions.len + 1);
  executable->place_bases = gsched_indices_new (schedule->places.len, 0);
  executable->constants = g_new0 (GschedStorage *, program->ports.len + 1);
  executable->image_memory = g_new0 (GschedImageMemory, (gsize) program->problem.images.len * GSCHED_MAX_DEVICES);
  if (!make_pipelines (executable, cancellable, error) || !measure_images (executable, error))
    {
      gsched_executable_free (executable);
      return NULL;
    }
  list_loops (executable);
  list_bases (executable);
  find_alignments (executable);
  return executable;
}

void
gsched_engine_drop_program (GschedEngine *engine, GschedProgram *program)
{
  if (program->holds_closures)
    gsched_main_queue_defer (engine->system->main_queue, (GDestroyNotify) gsched_program_unref, program);
  else
    gsched_program_unref (program);
}

void
gsched_executable_free (GschedExecutable *executable)
{
  GschedProgram *program = executable->program;

  GSCHED_EACH (holding, &executable->holdings)
    holding->release (holding->data);
  GSCHED_EACH (base, &executable->bases)
    g_clear_pointer (&base->arena, gsched_storage_unref);
  for (guint32 port = 0; port < program->ports.len; port++)
    if (executable->constants[port] != NULL)
      gsched_storage_unshare_constant (executable->constants[port], program->ports.data[port].constant);

  gsched_vector_clear (&executable->holdings);
  gsched_vector_clear (&executable->bases);
  gsched_vector_clear (&executable->loops);
  g_free (executable->pipelines);
  g_free (executable->place_bases);
  g_free (executable->constants);
  g_free (executable->image_memory);
  gsched_schedule_unref (executable->schedule);
  gsched_engine_drop_program (executable->engine, program);
  gsched_engine_unref (executable->engine);
  g_free (executable);
}
