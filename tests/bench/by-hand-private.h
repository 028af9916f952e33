/* What the files of the hand-written baseline share.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "by-hand.h"

typedef struct
{
  guint32 family;
  VkQueue handle;
  VkCommandPool pool;
  VkSemaphore timeline;
  guint64 point;
} Queue;

typedef struct
{
  VkPipelineLayout layout;
  VkPipeline handle;
} Pipeline;

struct _ByHand
{
  VkPhysicalDevice physical;
  gboolean is_software;
  VkDevice device;
  PFN_vkCmdPushDescriptorSetKHR push;
  Queue queues[N_HAND_QUEUES];
  Pipeline add_one;
  Pipeline churn;
};

void by_hand_check (VkResult result);
VkDeviceMemory by_hand_allocate_memory (ByHand *self, const VkMemoryRequirements *needs, VkMemoryPropertyFlags flags);
/* Takes over @spirv, which has one or two bindings of @type, and at most one word of push constants. */
Pipeline by_hand_make_pipeline (ByHand *self, GBytes *spirv, VkDescriptorType type, guint32 n_bindings);
HandWork by_hand_begin (ByHand *self, HandQueue queue, const Pipeline *pipeline);
void by_hand_set_arguments (const HandWork *work,
                            const Pipeline *pipeline,
                            const VkDescriptorBufferInfo *ranges,
                            guint32 n_ranges,
                            gconstpointer word);
