/* Hands a submission to the driver: its command buffers, its waits on the timelines, and its fence. Then
 * gsched-vk-queue.c watches for its end.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "device/vulkan/gsched-vk-layer.h"

/* A submission of up to this many allocates nothing for their handles. */
#define RECORDINGS_ON_THE_STACK 32

/* Only a submission that wants a sync_file has a fence. */
static gboolean
create_fence (GschedVkDevice *device, GschedSubmission *submission, GError **error)
{
  VkFence fence = VK_NULL_HANDLE;

  submission->fence = 0;
  if (submission->fenced == NULL)
    return TRUE;
  if (!gsched_vk_create_fence (device, &fence, error))
    return FALSE;
  submission->fence = (guint64) fence;
  return TRUE;
}

static void
export_fence (GschedVkDevice *device, GschedSubmission *submission)
{
  GSCHED_AUTO_FD int sync_file = -1;

  if (submission->fence != 0)
    sync_file = gsched_vk_export_fence (device, (VkFence) submission->fence);
  if (sync_file >= 0)
    submission->fenced (submission, sync_file);
}

void
gsched_vk_submission_destroy_fence (GschedVkDevice *device, GschedSubmission *submission)
{
  if (submission->fence != 0)
    device->DestroyFence (device->handle, (VkFence) submission->fence, NULL);
  submission->fence = 0;
}

/* The point of a queue's timeline that @submission must wait for on the GPU, or 0 if there is none. */
static guint64
find_wait_point (const GschedVkDevice *device, const GschedSubmission *submission, GschedQueueKind kind)
{
  guint64 submitted = device->queues[kind].submitted;
  guint64 reached = device->queues[kind].reached;
  guint64 point = submitted;

  /* It follows all of its own queue. On another, a point whose submission failed stands for the one before it. */
  if (kind != submission->queue)
    point = MIN (submission->waits[kind], submitted);

  if (device->adapter->vulkan->messenger == VK_NULL_HANDLE)
    return point > reached ? point : 0;

  /* The validation layer takes all that is bound as accessed. So a submission that binds more overlaps no other. */
  if (device->queues[submission->queue].bound_more == submission->point)
    return submitted;
  point = MAX (point, MIN (device->queues[kind].bound_more, submitted));

  /* It does not see order that comes from a wait on the host, so it is shown all that has ended. */
  return MAX (point, reached);
}

static gboolean
submit_command_buffers (GschedVkQueue *queue,
                        const GschedSubmission *submission,
                        const VkCommandBuffer *buffers,
                        guint32 n_buffers,
                        GError **error)
{
  static const VkPipelineStageFlags stages[GSCHED_N_QUEUE_KINDS] = {
    VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
    VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
    VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
  };
  GschedVkDevice *device = queue->device;
  VkSemaphore semaphores[GSCHED_N_QUEUE_KINDS];
  guint64 points[GSCHED_N_QUEUE_KINDS];
  VkTimelineSemaphoreSubmitInfo values = {
    .sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
    .pWaitSemaphoreValues = points,
    .signalSemaphoreValueCount = 1,
    .pSignalSemaphoreValues = &submission->point,
  };
  VkSubmitInfo info = {
    .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
    .pNext = &values,
    .pWaitSemaphores = semaphores,
    .pWaitDstStageMask = stages,
    .commandBufferCount = n_buffers,
    .pCommandBuffers = buffers,
    .signalSemaphoreCount = 1,
    .pSignalSemaphores = &queue->timeline,
  };

  for (guint kind = 0; kind < GSCHED_N_QUEUE_KINDS; kind++)
    {
      guint64 point = find_wait_point (device, submission, kind);

      if (point == 0)
        continue;
      semaphores[info.waitSemaphoreCount] = device->queues[kind].timeline;
      points[info.waitSemaphoreCount] = point;
      info.waitSemaphoreCount++;
    }
  values.waitSemaphoreValueCount = info.waitSemaphoreCount;
  return GSCHED_VK_CALL (device, error, QueueSubmit, queue->handle, 1, &info, (VkFence) submission->fence);
}

static gboolean
submit_recordings (GschedVkQueue *queue,
                   const GschedSubmission *submission,
                   GschedRecording *const *recordings,
                   guint32 count,
                   GError **error)
{
  VkCommandBuffer on_stack[RECORDINGS_ON_THE_STACK + 1];
  g_autofree VkCommandBuffer *on_heap = NULL;
  VkCommandBuffer *buffers = on_stack;
  gboolean needs_host_barrier = FALSE;

  if (count > RECORDINGS_ON_THE_STACK)
    {
      on_heap = g_new (VkCommandBuffer, count + 1);
      buffers = on_heap;
    }

  for (guint32 i = 0; i < count; i++)
    {
      const GschedVkRecording *recording = (const GschedVkRecording *) recordings[i];

      gsched_assert (recording->recording.backend == &queue->device->backend);
      gsched_assert (recording->queue == submission->queue);
      buffers[i] = recording->command_buffer.handle;
      needs_host_barrier |= recording->needs_host_barrier;
      if (recording->binds_more)
        queue->bound_more = submission->point;

      /* A replay may start an image's life again, long after it was recorded. */
      GSCHED_EACH (image, &recording->images)
        atomic_store_explicit (&(*image)->is_live, TRUE, memory_order_relaxed);
    }

  /* A semaphore alone does not make writes available to the host. One barrier at the end does it for all. */
  if (needs_host_barrier)
    buffers[count++] = queue->host_barrier;
  return submit_command_buffers (queue, submission, buffers, count, error);
}

/* Submits, and sets the submission's @validation_error. */
static gboolean
submit_and_validate (GschedVkQueue *queue,
                     GschedSubmission *submission,
                     GschedRecording *const *recordings,
                     guint32 count,
                     GError **error)
{
  GschedVulkan *vulkan = queue->device->adapter->vulkan;
  gboolean is_watched = gsched_vk_watches_shaders (vulkan);
  gboolean is_submitted;

  if (G_UNLIKELY (is_watched))
    gsched_vk_begin_watching (vulkan, (const GschedVkRecording *) recordings[0]);
  is_submitted = submit_recordings (queue, submission, recordings, count, error);

  submission->validation_error = NULL;
  if (G_UNLIKELY (is_watched))
    submission->validation_error = gsched_vk_end_watching (queue);
  else if (is_submitted)
    gsched_vk_check_validation (vulkan, &submission->validation_error);
  if (!is_submitted)
    g_clear_error (&submission->validation_error);
  return is_submitted;
}

gboolean
gsched_vk_submit (GschedBackend *backend, GschedSubmission *submission, GError **error)
{
  GschedVkDevice *device = (GschedVkDevice *) backend;
  GschedVkQueue *queue = &device->queues[submission->queue];
  GschedRecording *const *recordings = submission->recordings;
  guint32 n_recordings = submission->n_recordings;
  GschedRecording *own = NULL;

  gsched_assert (submission->done != NULL);
  gsched_assert (submission->point > queue->submitted);

  if (!gsched_vk_queue_start (queue, error))
    return FALSE;
  if (!gsched_vk_check_not_lost (device, error))
    return FALSE;

  /* A list of commands gets a recording that lasts only for this submission. */
  if (n_recordings == 0)
    {
      own = (GschedRecording *) gsched_vk_record_timed (device, submission->queue, &submission->list,
                                                        submission->timings != NULL, error);
      if (own == NULL)
        return FALSE;
      recordings = &own;
      n_recordings = 1;
    }

  if (!create_fence (device, submission, error) ||
      !submit_and_validate (queue, submission, recordings, n_recordings, error))
    {
      gsched_vk_submission_destroy_fence (device, submission);
      g_clear_pointer (&own, gsched_recording_unref);
      return FALSE;
    }

  /* The work cannot be recalled any more, so an error from here on is reported when it ends. */
  backend->n_submissions++;
  submission->state = own;
  if (G_UNLIKELY (submission->validation_error != NULL) && submission->found_invalid != NULL)
    submission->found_invalid (submission, submission->validation_error);
  export_fence (device, submission);
  gsched_vk_queue_watch (queue, submission);
  return TRUE;
}
