/* Works out the dispatches or the transfer ranges that copy a box on a GPU. gsched-vk-record-copies.c records them.
 *
 * A driver takes about as long for each range of vkCmdCopyBuffer as for a few KiB, so on the compute queue a kernel
 * copies the rows. It moves elements of 16, 4 or 1 bytes, and so never writes between two rows.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "device/vulkan/gsched-vk.h"

/* As many as fit into the 128 bytes of push constants that every device has. */
#define GSCHED_VK_BOX_MAX_AXES 8

/* The parameters of copy-box.comp. */
typedef struct
{
  guint32 n_elements;
  guint32 row_length;
  guint32 offsets[GSCHED_BOX_N_SIDES];
  guint32 n_axes;
  guint32 counts[GSCHED_VK_BOX_MAX_AXES];
  guint32 strides[GSCHED_BOX_N_SIDES][GSCHED_VK_BOX_MAX_AXES];
} GschedVkBoxParams;

/* One dispatch, which copies a part of a box. */
typedef struct
{
  GschedVkBuiltin kernel;
  GschedRegion regions[GSCHED_BOX_N_SIDES];
  GschedVkBoxParams params;
  guint64 bytes;       /* that it copies */
  gboolean binds_more; /* a region reaches past its rows, to be aligned */
} GschedVkBoxDispatch;

/* Whether a kernel copies the command's box without atomics, which only a command with a predicate is worth. */
gboolean gsched_vk_box_suits_kernel (const GschedVkDevice *device, const GschedCommand *command);
/* The dispatch that goes on after the first @done bytes of such a command. */
GschedVkBoxDispatch
gsched_vk_box_get_dispatch (const GschedVkDevice *device, const GschedCommand *command, guint64 done);
/* Fills in a range for each of @count rows, from row @first on. */
void gsched_vk_box_get_ranges (const GschedCommand *command, guint64 first, guint32 count, VkBufferCopy *ranges);
