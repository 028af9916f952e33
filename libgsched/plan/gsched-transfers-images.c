/* The part of the transfers pass that gives images their places, and inserts the conversions between them and linear
 * bytes.
 *
 * An image is a write-back cache of a range of its root. A node that writes it makes it dirty: then no linear place
 * has the value, and the next kernel that uses the same image needs no step in between. Any other user of those bytes
 * has it converted out first. A write through another place ends the image.
 *
 * A conversion always covers the whole image, and its linear side is in the same pool. Copies between pools are
 * linear, so they are all in gsched-transfers-copies.c.
 *
 * Each use visits the live images of its root.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "plan/gsched-transfers.h"

#define EACH_SUBRANGE_OF(subrange, pass, range)                                                                        \
  GSCHED_EACH_SUBRANGE (subrange, &(pass)->subranges, (range).root, (range).start, (range).end)

static gboolean
overlaps (const GschedTransfers *pass, guint32 image, const GschedUse *use)
{
  const GschedByteRange *range = &pass->states.data[image].range;

  return use->size > 0 && range->start < use->offset + use->size && use->offset < range->end;
}

static gboolean
is_image_of (const GschedTransfers *pass, guint32 image, const GschedUse *use, guint pool)
{
  const GschedPlace *place = &pass->schedule->places.data[image];

  return place->image == use->image && place->pool == gsched_fixed_pool_or (use->pool, pool) &&
         place->start == use->offset;
}

guint32
gsched_transfers_find_image (const GschedTransfers *pass, const GschedUse *use, guint pool)
{
  guint32 image = pass->live_images[use->root];

  while (image != GSCHED_NONE && !is_image_of (pass, image, use, pool))
    image = pass->states.data[image].next;
  return image;
}

static void
add_conversion (GschedTransfers *pass, GschedByteRange range, guint32 from, guint32 to)
{
  guint device = gsched_pool_device (pass->schedule->places.data[from].pool);

  gsched_assert (range.start % GSCHED_TEXEL_ALIGNMENT == 0);
  gsched_transfers_add_operand (pass, from, range, GSCHED_ACCESS_READ);
  gsched_transfers_add_operand (pass, to, range, GSCHED_ACCESS_WRITE);
  gsched_transfers_add_step (pass, GSCHED_STEP_CONVERT, gsched_queue (device, GSCHED_QUEUE_COMPUTE),
                             gsched_cost_conversion_us (pass->planner->model, device, range.end - range.start), 2);
}

/* The linear place for a conversion of @image. @scratch is set to it if it was added for this to a spilling pool, and
 * else to GSCHED_NONE. */
static guint32
find_linear_side (GschedTransfers *pass, guint32 image, guint32 *scratch)
{
  guint pool = pass->schedule->places.data[image].pool;
  guint32 n_places = pass->schedule->places.len;
  guint32 linear = gsched_transfers_find_or_add_place (pass, pass->states.data[image].range, pool);

  *scratch = GSCHED_NONE;
  if (linear >= n_places && pass->eviction_order[pool] != NULL)
    {
      *scratch = linear;
      gsched_transfers_set_next_use (pass, linear, GSCHED_NONE);
    }
  return linear;
}

/* A spilling pool has room for one conversion at a time. */
static void
evict_scratch (GschedTransfers *pass, guint32 scratch)
{
  if (scratch != GSCHED_NONE)
    gsched_transfers_evict (pass, scratch);
}

/* Puts a dirty image's value into linear bytes of its pool. Returns the scratch place, as find_linear_side() does. */
static guint32
convert_out (GschedTransfers *pass, guint32 image)
{
  GschedByteRange range = pass->states.data[image].range;
  guint pool = pass->schedule->places.data[image].pool;
  guint32 scratch;
  guint32 linear = find_linear_side (pass, image, &scratch);

  gsched_assert (pass->states.data[image].contents == GSCHED_IMAGE_DIRTY);
  add_conversion (pass, range, image, linear);
  pass->states.data[image].contents = GSCHED_IMAGE_CLEAN;
  EACH_SUBRANGE_OF (subrange, pass, range)
  {
    gsched_assert (subrange->valid == 0);
    subrange->valid = GSCHED_BIT (pool);
    subrange->source = pool;
  }
  return scratch;
}

static gboolean
has_linear_value (const GschedTransfers *pass, GschedByteRange range)
{
  EACH_SUBRANGE_OF (subrange, pass, range)
  if (subrange->valid != 0)
    return TRUE;
  return FALSE;
}

/* Gives an empty image the current value, if there is one. */
static void
convert_in (GschedTransfers *pass, guint32 image)
{
  GschedByteRange range = pass->states.data[image].range;
  guint32 scratch;
  guint32 linear;

  pass->states.data[image].contents = GSCHED_IMAGE_CLEAN;
  if (!has_linear_value (pass, range))
    return;

  linear = find_linear_side (pass, image, &scratch);
  gsched_transfers_make_valid (pass, range, pass->schedule->places.data[image].pool);
  add_conversion (pass, range, linear, image);
  evict_scratch (pass, scratch);
}

/* Whether a node from the current one on needs bytes of the image that lie outside @replaced. */
static gboolean
is_needed_outside (const GschedTransfers *pass, guint32 image, GschedByteRange replaced)
{
  EACH_SUBRANGE_OF (subrange, pass, pass->states.data[image].range)
  {
    gboolean is_replaced = replaced.start <= subrange->start && subrange->start < replaced.end;

    if (!is_replaced && subrange->last_need > pass->position)
      return TRUE;
  }
  return FALSE;
}

void
gsched_transfers_save_image (GschedTransfers *pass, guint32 image)
{
  /* No value that outlives the run is at stake: a final one is converted out as it is written. */
  if (pass->states.data[image].contents == GSCHED_IMAGE_DIRTY &&
      is_needed_outside (pass, image, (GschedByteRange){ 0 }))
    evict_scratch (pass, convert_out (pass, image));
}

guint64
gsched_transfers_pin_images (GschedTransfers *pass, guint32 node, guint pool)
{
  const GschedPlanner *planner = pass->planner;
  guint64 image_bytes = 0;
  guint64 scratch_bytes = 0;

  GSCHED_EACH_USE (use, planner->problem, node)
    {
      guint32 image;

      if (use->image == 0 || gsched_fixed_pool_or (use->pool, pool) != pool ||
          gsched_problem_repeats_image (planner->problem, node, use))
        continue;
      image = gsched_transfers_find_image (pass, use, pool);
      if (image != GSCHED_NONE)
        {
          gsched_transfers_set_next_use (pass, image, 0);
          continue;
        }
      image_bytes += gsched_planner_image_bytes (planner, use->image, gsched_pool_device (pool));
      if (gsched_use_needs_bytes (use))
        scratch_bytes = MAX (scratch_bytes, use->size);
    }
  return image_bytes + scratch_bytes;
}

/* Converts out each dirty image, other than the use's own, whose value the use needs or would destroy too soon. */
static void
convert_out_for (GschedTransfers *pass, const GschedUse *use, guint pool)
{
  for (guint32 image = pass->live_images[use->root]; image != GSCHED_NONE; image = pass->states.data[image].next)
    {
      gboolean is_dirty = pass->states.data[image].contents == GSCHED_IMAGE_DIRTY;
      guint32 scratch;

      if (!is_dirty || !overlaps (pass, image, use) || is_image_of (pass, image, use, pool))
        continue;
      if (use->replaces && !is_needed_outside (pass, image, gsched_use_range (use)))
        continue;

      /* A user in the same pool goes on from the linear bytes. */
      scratch = convert_out (pass, image);
      if (pass->schedule->places.data[image].pool != pool)
        evict_scratch (pass, scratch);
    }
}

void
gsched_transfers_prepare_images (GschedTransfers *pass, guint32 node, guint pool)
{
  const GschedProblem *problem = pass->planner->problem;

  GSCHED_EACH_USE (use, problem, node)
    if (use->access != GSCHED_ACCESS_NONE)
      convert_out_for (pass, use, gsched_fixed_pool_or (use->pool, pool));

  GSCHED_EACH_USE (use, problem, node)
    {
      guint image_pool = gsched_fixed_pool_or (use->pool, pool);
      guint32 image;

      if (use->image == 0)
        continue;
      gsched_assert (use->size > 0 && gsched_pool_is_own (image_pool));
      image = gsched_transfers_find_image (pass, use, pool);
      if (image == GSCHED_NONE)
        image = gsched_transfers_add_place (pass, gsched_use_range (use), image_pool, use->image);

      /* A root that is not tracked is an image slot, which comes with its value. */
      if (pass->tracked[use->root] && gsched_use_needs_bytes (use) &&
          pass->states.data[image].contents == GSCHED_IMAGE_EMPTY)
        convert_in (pass, image);

      /* A loop may have no round, or many, so it cannot start an image's life. */
      if (pass->states.data[image].is_fresh && gsched_planner_is_loop (pass->planner, node))
        gsched_transfers_add_poison (pass, image);
    }
}

/* Ends the images that a write makes stale. Its own image, if it has one, is the only place with the new value. */
static void
record_write (GschedTransfers *pass, const GschedUse *use, guint pool)
{
  guint32 next;

  for (guint32 image = pass->live_images[use->root]; image != GSCHED_NONE; image = next)
    {
      next = pass->states.data[image].next;
      if (is_image_of (pass, image, use, pool))
        pass->states.data[image].contents = GSCHED_IMAGE_DIRTY;
      else if (overlaps (pass, image, use))
        gsched_transfers_forget (pass, image);
    }
  if (use->image != 0)
    EACH_SUBRANGE_OF (subrange, pass, gsched_use_range (use))
  subrange->valid = 0;
}

/* Whether the current node is the last to write some of the bytes, in a root that outlives the run. */
static gboolean
writes_final_value (const GschedTransfers *pass, const GschedUse *use)
{
  if (pass->root_pools[use->root].slots == 0)
    return FALSE;
  EACH_SUBRANGE_OF (subrange, pass, gsched_use_range (use))
  if (subrange->last_write == pass->position + 1)
    return TRUE;
  return FALSE;
}

void
gsched_transfers_record_images (GschedTransfers *pass, guint32 node, guint pool)
{
  const GschedProblem *problem = pass->planner->problem;

  GSCHED_EACH_USE (use, problem, node)
    if (pass->tracked[use->root] && (use->access & GSCHED_ACCESS_WRITE))
      record_write (pass, use, pool);

  /* A final value goes to its linear slot at once. */
  GSCHED_EACH_USE (use, problem, node)
    {
      gboolean writes_image = use->image != 0 && (use->access & GSCHED_ACCESS_WRITE);
      guint32 image;
      guint32 scratch;

      if (!writes_image || !pass->tracked[use->root] || !writes_final_value (pass, use))
        continue;
      image = gsched_transfers_find_image (pass, use, pool);
      gsched_assert (image != GSCHED_NONE);
      if (pass->states.data[image].contents != GSCHED_IMAGE_DIRTY)
        continue;
      scratch = convert_out (pass, image);
      gsched_transfers_record_write (pass, use, gsched_fixed_pool_or (use->pool, pool));
      evict_scratch (pass, scratch);
    }
}
