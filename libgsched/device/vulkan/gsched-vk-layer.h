/* The Khronos validation layer, which serves three debug flags:
 *
 *   validate   checks the library's use of Vulkan, with synchronization
 *   printf     makes shaders deliver what they print with debugPrintfEXT
 *   bounds     makes shaders report each access outside a buffer
 *
 * The layer tells what a shader did only once its submission has ended, and not which dispatch that was. So under the
 * last two a submission holds one command, and the submitting thread waits for its end. Whatever the layer says
 * meanwhile is about that command.
 *
 * The GschedVulkan owns the layer's state, in its members from @layer_version to @watched.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "device/vulkan/gsched-vk.h"

static inline gboolean
gsched_vk_uses_layer (const GschedVulkan *vulkan)
{
  return (vulkan->debug & (GSCHED_DEBUG_VALIDATE | GSCHED_DEBUG_PRINTF | GSCHED_DEBUG_BOUNDS)) != 0;
}

/* Whether the layer instruments shaders. */
static inline gboolean
gsched_vk_watches_shaders (const GschedVulkan *vulkan)
{
  return (vulkan->debug & (GSCHED_DEBUG_PRINTF | GSCHED_DEBUG_BOUNDS)) != 0;
}

/* gsched-vk-layer.c */

/* Calls vkCreateInstance with @plain, to which it adds the layer and its settings. */
VkResult gsched_vk_layer_create_instance (GschedVulkan *vulkan,
                                          PFN_vkGetInstanceProcAddr get_address,
                                          const VkInstanceCreateInfo *plain,
                                          VkInstance *instance);
/* Takes from an adapter what the instrumentation needs for itself, and what would blind it. */
void gsched_vk_layer_restrict_adapter (GschedVkAdapter *adapter);

/* gsched-vk-messages.c */

/* Starts to receive the layer's messages. */
gboolean gsched_vk_messenger_init (GschedVulkan *vulkan, GError **error);
/* These go around submitting @recording. The second waits until @queue is idle, and gives what the layer found wrong.
 * One thread at a time is between them, for all devices. */
void gsched_vk_begin_watching (GschedVulkan *vulkan, const GschedVkRecording *recording);
GError *gsched_vk_end_watching (GschedVkQueue *queue);

/* gsched-vk-stray-access.c */

/* Puts the layer's @message about a stray access of @pipeline into plain words, with the name of the binding. Returns
 * NULL if it is about something else. */
char *gsched_vk_describe_stray_access (const GschedPipeline *pipeline, const char *message);
