/* The verifier's checks that need no values: that places fit their arenas, and that queues can make their copies.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "plan/gsched-verifier.h"

/* What only an image, or only linear bytes, must keep to. */
static gboolean
check_layout (const GschedVerifier *verifier, const GschedOperand *operand)
{
  const GschedPlace *place = &verifier->schedule->places.data[operand->place];
  gboolean is_image = place->image != 0;
  gboolean is_slot = place->arena == GSCHED_NONE;

  if (!is_slot && verifier->schedule->arenas.data[place->arena].holds_images != is_image)
    return gsched_fail (verifier->error, VALIDATION, "Place %u mixes images and linear bytes in an arena",
                        operand->place);
  if (operand->is_fresh && (!is_image || is_slot))
    return gsched_fail (verifier->error, VALIDATION, "Place %u is marked fresh, but is no image in an arena",
                        operand->place);
  if (is_image && (operand->size != place->size || !gsched_pool_is_own (place->pool)))
    return gsched_fail (verifier->error, VALIDATION, "Image %u is used in part, or is not in a device's own pool",
                        operand->place);
  if (is_image && is_slot && place->size != verifier->problem->roots.data[place->root].bytes)
    return gsched_fail (verifier->error, VALIDATION, "Image %u is a slot for a part of a tensor", operand->place);
  return TRUE;
}

static gboolean
check_operand (const GschedVerifier *verifier, const GschedOperand *operand)
{
  const GschedSchedule *schedule = verifier->schedule;
  const GschedPlace *place = &schedule->places.data[operand->place];
  const GschedArena *arena;
  guint64 bytes = place->size;
  gboolean fits, is_aligned;

  if (operand->offset < place->start || operand->offset + operand->size > place->start + place->size)
    return gsched_fail (verifier->error, VALIDATION, "An operand lies outside place %u", operand->place);
  if (!check_layout (verifier, operand))
    return FALSE;
  if (place->arena == GSCHED_NONE)
    {
      if (verifier->problem->roots.data[place->root].role == GSCHED_ROLE_TEMPORARY)
        return gsched_fail (verifier->error, VALIDATION, "Place %u is a slot for a temporary", operand->place);
      return TRUE;
    }

  arena = &schedule->arenas.data[place->arena];
  if (place->image != 0)
    {
      bytes = gsched_verifier_get_image_memory (verifier, place)->bytes;
      is_aligned = place->offset % gsched_verifier_get_image_memory (verifier, place)->alignment == 0;
    }
  else
    is_aligned = (place->offset - place->start) % gsched_machine_model_alignment (verifier->model, place->pool) == 0;
  fits = arena->pool == place->pool && place->offset + bytes <= arena->bytes &&
         arena->bytes <= gsched_machine_model_max_allocation (verifier->model, place->pool);
  if (!fits || !is_aligned)
    return gsched_fail (verifier->error, VALIDATION, "Place %u is misaligned, or does not fit its arena",
                        operand->place);
  return TRUE;
}

gboolean
gsched_verifier_check_operands (const GschedVerifier *verifier)
{
  GSCHED_EACH (operand, &verifier->schedule->operands)
    if (operand->place != GSCHED_NONE && !check_operand (verifier, operand))
      return FALSE;
  return TRUE;
}

/* A device copies within the pools that it reaches: its own and its staging pool, or its own and any other by a link.
 */
gboolean
gsched_verifier_check_transfer (const GschedVerifier *verifier, const GschedStep *step)
{
  const GschedOperand *operands = &verifier->schedule->operands.data[step->first_operand];
  const GschedPlace *from = &verifier->schedule->places.data[operands[0].place];
  const GschedPlace *to = &verifier->schedule->places.data[operands[1].place];
  gboolean has_same_bytes =
      from->root == to->root && operands[0].offset == operands[1].offset && operands[0].size == operands[1].size;
  guint device = gsched_queue_device (step->queue);
  guint64 pools = GSCHED_BIT (from->pool) | GSCHED_BIT (to->pool);
  gboolean reached = (pools & GSCHED_BIT (gsched_own_pool (device))) != 0;

  if (device == GSCHED_HOST)
    reached = gsched_machine_model_host_reaches (verifier->model, from->pool) &&
              gsched_machine_model_host_reaches (verifier->model, to->pool);
  else if (verifier->model->devices[device].sharing != GSCHED_SHARING_LINKED)
    reached &= (pools & GSCHED_BIT (gsched_staging_pool (device))) != 0;
  if (!reached || !has_same_bytes || from->image != 0 || to->image != 0)
    return gsched_fail (verifier->error, VALIDATION, "A transfer for node %u is not one that its queue can make",
                        step->node);
  return TRUE;
}

/* A device converts on its compute queue, between an image and the same bytes of its own pool. */
gboolean
gsched_verifier_check_conversion (const GschedVerifier *verifier, const GschedStep *step)
{
  const GschedOperand *operands = &verifier->schedule->operands.data[step->first_operand];
  const GschedPlace *from = &verifier->schedule->places.data[operands[0].place];
  const GschedPlace *to = &verifier->schedule->places.data[operands[1].place];
  gboolean has_same_bytes =
      from->root == to->root && operands[0].offset == operands[1].offset && operands[0].size == operands[1].size;
  gboolean has_one_image = (from->image != 0) != (to->image != 0);
  gboolean reached =
      from->pool == to->pool && step->queue == gsched_queue (gsched_pool_device (to->pool), GSCHED_QUEUE_COMPUTE);

  if (!has_same_bytes || !has_one_image || !reached)
    return gsched_fail (verifier->error, VALIDATION, "A conversion for node %u is not one that its queue can make",
                        step->node);
  if (gsched_verifier_locate (verifier, from->image != 0 ? to : from, operands[0].offset).offset %
          GSCHED_TEXEL_ALIGNMENT !=
      0)
    return gsched_fail (verifier->error, VALIDATION, "A conversion for node %u has misaligned linear bytes",
                        step->node);
  return TRUE;
}
