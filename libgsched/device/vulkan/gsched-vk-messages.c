/* Receives the validation layer's messages: keeps its first error, and logs what shaders print.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "device/vulkan/gsched-vk-layer.h"

/* From this version on, the layer's checks of synchronisation understand timeline semaphores. */
#define FIRST_LAYER_WITH_TIMELINES VK_MAKE_API_VERSION (0, 1, 3, 296)

/* The shader's own words, without what the layer puts before them. */
static const char *
skip_preamble (const char *text)
{
  static const char old_id[] = "| MessageID = ";
  static const char old_end[] = " | ";
  static const char new_end[] = "DebugPrintf:\n";
  const char *at = strstr (text, old_id);

  if (at != NULL && strstr (at, old_end) != NULL)
    text = strstr (at, old_end) + strlen (old_end);
  at = strstr (text, new_end);
  return at != NULL ? at + strlen (new_end) : text;
}

static void
log_printed (const GschedVkRecording *recording, char *text)
{
  const char *words = skip_preamble (g_strchomp (text));

  if (recording->label != NULL)
    g_message ("Node “%s”: %s", recording->label, words);
  else
    g_message ("%s", words);
}

/* Keeps the first for gsched_vk_check_validation(). */
static void
keep_error (GschedVulkan *vulkan, const GschedVkRecording *recording, const char *text)
{
  char *none = NULL;
  char *kept = NULL;

  if (recording != NULL && recording->pipeline != NULL)
    kept = gsched_vk_describe_stray_access (recording->pipeline, text);
  if (kept == NULL)
    kept = g_strdup (text);
  if (!atomic_compare_exchange_strong (&vulkan->validation_error, &none, kept))
    g_free (kept);
}

/* It runs inside a call to the driver or on a thread of the layer. */
static VKAPI_ATTR VkBool32 VKAPI_CALL
on_message (VkDebugUtilsMessageSeverityFlagBitsEXT severity,
            VkDebugUtilsMessageTypeFlagsEXT types,
            const VkDebugUtilsMessengerCallbackDataEXT *message,
            void *data)
{
  GschedVulkan *vulkan = data;
  const char *id = message->pMessageIdName != NULL ? message->pMessageIdName : "";
  g_autofree char *text = g_utf8_make_valid (message->pMessage, -1);
  /* An old layer takes a timeline for a binary semaphore, and so sees races between queues that wait for each other. */
  gboolean is_false_race = strstr (id, "-RACING-") != NULL && vulkan->layer_version < FIRST_LAYER_WITH_TIMELINES;
  GSCHED_LOCKED (&vulkan->watched_lock);

  if (severity == VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT)
    {
      if (!is_false_race)
        keep_error (vulkan, vulkan->watched, text);
    }
  else if (strstr (id, "DEBUG-PRINTF") != NULL && vulkan->watched != NULL)
    {
      log_printed (vulkan->watched, text);
    }
  return VK_FALSE;
}

gboolean
gsched_vk_messenger_init (GschedVulkan *vulkan, GError **error)
{
  VkDebugUtilsMessengerCreateInfoEXT info = {
    .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
    .messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
    .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT,
    .pfnUserCallback = on_message,
    .pUserData = vulkan,
  };
  VkDebugUtilsMessengerEXT messenger = VK_NULL_HANDLE;

  /* What is printed comes as information, and a warning says that there was no room for all of it. */
  if (vulkan->debug & GSCHED_DEBUG_PRINTF)
    {
      info.messageSeverity |=
          VK_DEBUG_UTILS_MESSAGE_SEVERITY_INFO_BIT_EXT | VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT;
      info.messageType |= VK_DEBUG_UTILS_MESSAGE_TYPE_GENERAL_BIT_EXT;
    }
  if (!gsched_vk_check (vulkan->CreateDebugUtilsMessengerEXT (vulkan->instance, &info, NULL, &messenger),
                        "vkCreateDebugUtilsMessengerEXT", error))
    return FALSE;
  vulkan->messenger = messenger;
  return TRUE;
}

static void
set_watched (GschedVulkan *vulkan, const GschedVkRecording *recording)
{
  GSCHED_LOCKED (&vulkan->watched_lock);

  vulkan->watched = recording;
}

void
gsched_vk_begin_watching (GschedVulkan *vulkan, const GschedVkRecording *recording)
{
  gsched_lock (&vulkan->watching_lock);
  set_watched (vulkan, recording);
}

GError *
gsched_vk_end_watching (GschedVkQueue *queue)
{
  GschedVulkan *vulkan = queue->device->adapter->vulkan;
  const char *label = vulkan->watched->label;
  GError *error = NULL;

  /* If this fails, the waiter meets the same cause, and reports it. */
  queue->device->QueueWaitIdle (queue->handle);
  if (!gsched_vk_check_validation (vulkan, &error) && label != NULL)
    g_prefix_error (&error, _ ("Node “%s”: "), label);

  set_watched (vulkan, NULL);
  gsched_unlock (&vulkan->watching_lock);
  return error;
}
