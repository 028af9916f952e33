/* Cuts a box into parts that one dispatch can bind and cover.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "device/vulkan/gsched-vk-box.h"

/* As in copy-box.comp. */
#define WORKGROUP_SIZE 128
#define VECTOR_BYTES 16
/* The parameters have 32 bits. */
#define MAX_PART_BYTES ((guint64) 1 << 30)

/* The largest element of which all of the box's offsets and lengths are multiples. */
static guint
choose_element_bytes (const GschedCommand *command)
{
  const GschedBox *box = gsched_command_get_box (command);
  guint64 bits = box->row_bytes;

  for (guint side = 0; side < GSCHED_BOX_N_SIDES; side++)
    {
      bits |= command->regions[side].offset + box->offsets[side];
      for (guint axis = 0; axis < box->n_axes; axis++)
        bits |= box->axes[axis].strides[side];
    }

  if (bits % VECTOR_BYTES == 0)
    return VECTOR_BYTES;
  return bits % GSCHED_VK_WORD_BYTES == 0 ? GSCHED_VK_WORD_BYTES : 1;
}

static GschedVkBuiltin
get_kernel (const GschedVkDevice *device, guint element_bytes)
{
  if (element_bytes == VECTOR_BYTES)
    return GSCHED_VK_COPY_BOX_VECTORS;
  if (element_bytes == GSCHED_VK_WORD_BYTES)
    return GSCHED_VK_COPY_BOX_WORDS;
  return device->adapter->features.v12.storageBuffer8BitAccess ? GSCHED_VK_COPY_BOX_BYTES
                                                               : GSCHED_VK_COPY_BOX_ATOMIC_BYTES;
}

gboolean
gsched_vk_box_suits_kernel (const GschedVkDevice *device, const GschedCommand *command)
{
  return get_kernel (device, choose_element_bytes (command)) != GSCHED_VK_COPY_BOX_ATOMIC_BYTES;
}

/* The largest part after @done bytes that one dispatch can copy, if each region starts up to @alignment earlier. */
static GschedBox
cut_part (const GschedBox *box, guint64 done, const GschedLimits *limits, guint element_bytes, guint64 alignment)
{
  guint64 max_span =
      MIN (limits->max_storage_range, MAX_PART_BYTES) / GSCHED_VK_WORD_BYTES * GSCHED_VK_WORD_BYTES - alignment;
  guint64 max_dispatch_bytes = (guint64) limits->max_workgroups[0] * WORKGROUP_SIZE * element_bytes;

  for (guint64 max_bytes = MAX_PART_BYTES;; max_bytes /= 2)
    {
      GschedBox part = gsched_box_cut (box, done, max_bytes);
      guint64 span = MAX (gsched_box_get_span (&part, GSCHED_BOX_FROM), gsched_box_get_span (&part, GSCHED_BOX_TO));

      gsched_assert (max_bytes >= element_bytes);
      if (span <= max_span && gsched_box_count_bytes (&part) <= max_dispatch_bytes &&
          part.n_axes <= GSCHED_VK_BOX_MAX_AXES)
        return part;
    }
}

GschedVkBoxDispatch
gsched_vk_box_get_dispatch (const GschedVkDevice *device, const GschedCommand *command, guint64 done)
{
  const GschedLimits *limits = &device->adapter->adapter.limits;
  guint element_bytes = choose_element_bytes (command);
  guint64 alignment = limits->alignment;
  GschedBox part = cut_part (gsched_command_get_box (command), done, limits, element_bytes, alignment);
  GschedVkBoxDispatch dispatch = {
    .kernel = get_kernel (device, element_bytes),
    .bytes = gsched_box_count_bytes (&part),
    .params = {
      .n_elements = gsched_box_count_bytes (&part) / element_bytes,
      .row_length = part.row_bytes / element_bytes,
      .n_axes = part.n_axes,
    },
  };

  for (guint side = 0; side < GSCHED_BOX_N_SIDES; side++)
    {
      GschedRegion *region = &dispatch.regions[side];
      guint64 start = command->regions[side].offset + part.offsets[side];
      guint64 slack = start % alignment;

      *region = command->regions[side];
      region->offset = start - slack;
      region->size = slack + gsched_box_get_span (&part, side);
      if (dispatch.kernel == GSCHED_VK_COPY_BOX_ATOMIC_BYTES)
        *region = gsched_vk_widen_to_words (device, region);
      dispatch.binds_more |= region->size > gsched_box_get_span (&part, side);

      dispatch.params.offsets[side] = slack / element_bytes;
      for (guint axis = 0; axis < part.n_axes; axis++)
        {
          dispatch.params.counts[axis] = part.axes[axis].count;
          dispatch.params.strides[side][axis] = part.axes[axis].strides[side] / element_bytes;
        }
    }
  return dispatch;
}

void
gsched_vk_box_get_ranges (const GschedCommand *command, guint64 first, guint32 count, VkBufferCopy *ranges)
{
  const GschedBox *box = gsched_command_get_box (command);

  for (guint32 i = 0; i < count; i++)
    {
      guint64 offsets[GSCHED_BOX_N_SIDES];

      gsched_box_locate_row (box, first + i, offsets);
      ranges[i] = (VkBufferCopy){
        .srcOffset = command->regions[GSCHED_BOX_FROM].offset + offsets[GSCHED_BOX_FROM],
        .dstOffset = command->regions[GSCHED_BOX_TO].offset + offsets[GSCHED_BOX_TO],
        .size = box->row_bytes,
      };
    }
}
