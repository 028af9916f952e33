/* Turns steps into commands, with a barrier before the first step of each layer.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/replay/gsched-command-array.h"

#include "run/memory/gsched-transfer.h"

/* All of the image at @place, which is an arena's or a slot's. */
static GschedRegion
find_image_region (const GschedExecutable *executable,
                   const GschedBaseAddress *address,
                   const GschedPlace *place,
                   const GschedOperand *operand)
{
  const GschedResource *resource = &address->replica->resource;

  gsched_assert (address->offset == 0 && operand->offset == place->start && operand->size == place->size);
  gsched_assert ((place->arena == GSCHED_NONE) == (resource->image != NULL));

  return (GschedRegion){
    .block = resource->block,
    .offset = resource->offset + place->offset,
    .size = gsched_executable_get_image_memory (executable, place)->bytes,
    .access = operand->access,
    .is_fresh = operand->is_fresh,
    .image = gsched_executable_get_image (executable, place),
  };
}

static GschedRegion
find_region (const GschedRunBindings *bindings, const GschedOperand *operand, guint device)
{
  const GschedPlace *place;
  const GschedBaseAddress *address;
  GschedResourceUse use;

  if (operand->place == GSCHED_NONE)
    return (GschedRegion){ .access = operand->access };

  /* The operand's offset counts from the start of its root, of which the place holds the bytes from @start on. */
  place = &bindings->executable->schedule->places.data[operand->place];
  address = &bindings->addresses[bindings->executable->place_bases[operand->place]];
  if (place->image != 0)
    return find_image_region (bindings->executable, address, place, operand);

  use = gsched_base_address_get_use (address, place->offset + operand->offset - place->start, operand->size,
                                     operand->access);
  return gsched_use_get_region (&use, device);
}

/* Fills in the rest of a command that has its barrier, and a region for each operand. */
static void
describe_step (const GschedRunBindings *bindings, const GschedStep *step, GschedCommand *command)
{
  static const guint8 poison[8] = GSCHED_POISON;
  const GschedAction *action = &bindings->executable->program->actions.data[step->node];

  command->label = action->name;
  if (step->kind != GSCHED_STEP_NODE)
    {
      command->kind = step->kind == GSCHED_STEP_POISON ? GSCHED_COMMAND_FILL : GSCHED_COMMAND_COPY;
      command->data = poison;
      command->n_data = sizeof poison;
      return;
    }

  command->kind = action->kind;
  command->data = bindings->data + action->first_data;
  command->n_data = action->n_data;
  if (action->has_predicate)
    command->predicate = &command->regions[--command->n_regions];
  if (action->has_size_from)
    command->size_from = &command->regions[--command->n_regions];
  command->is_size_signed = action->is_size_signed;
  if (action->kind != GSCHED_COMMAND_KERNEL)
    return;

  gsched_assert (action->n_data >= GSCHED_SIZE_BYTES);
  memcpy (command->size, command->data, GSCHED_SIZE_BYTES);
  command->data += GSCHED_SIZE_BYTES;
  command->n_data -= GSCHED_SIZE_BYTES;
  command->pipeline = bindings->executable->pipelines[step->node];
  command->routine = action->routine;
  command->constants = action->constants;
}

void
gsched_command_array_init (GschedCommandArray *array,
                           const GschedRunBindings *bindings,
                           guint32 first_step,
                           guint32 n_steps)
{
  const GschedSchedule *schedule = bindings->executable->schedule;
  const GschedStep *steps = &schedule->steps.data[first_step];
  GschedRegion *region;
  guint32 n_regions = 0;

  gsched_assert (first_step + n_steps <= schedule->steps.len);

  for (guint32 i = 0; i < n_steps; i++)
    n_regions += steps[i].n_operands;
  array->commands = g_new0 (GschedCommand, n_steps + 1);
  array->regions = g_new (GschedRegion, n_regions + 1);
  array->list = (GschedCommandList){
    .commands = array->commands,
    .count = n_steps,
    .first_links = &schedule->waits.first[first_step],
    .links = schedule->waits.list.data,
    .link_base = first_step,
  };

  region = array->regions;
  for (guint32 i = 0; i < n_steps; i++)
    {
      const GschedStep *step = &steps[i];
      GschedCommand *command = &array->commands[i];
      gboolean starts_chunk = first_step + i == schedule->chunks.data[step->chunk].first_step;

      gsched_assert (step->chunk == steps[0].chunk);

      command->barrier = !starts_chunk && step[-1].layer != step->layer;
      command->regions = region;
      command->n_regions = step->n_operands;
      for (guint32 j = 0; j < step->n_operands; j++)
        *region++ = find_region (bindings, &schedule->operands.data[step->first_operand + j],
                                 gsched_queue_device (step->queue));
      describe_step (bindings, step, command);
    }
}

void
gsched_command_array_clear (GschedCommandArray *array)
{
  g_clear_pointer (&array->commands, g_free);
  g_clear_pointer (&array->regions, g_free);
}
