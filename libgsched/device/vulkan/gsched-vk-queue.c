/* Submits to a queue, and watches its timeline from a thread that sleeps in the driver.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "device/vulkan/gsched-vk.h"

#define RECORDINGS_ON_THE_STACK 32
/* How long to pause when the driver has no memory even to wait. */
#define RETRY_US 1000
/* Waking from a sleep in the driver takes 25 to 35 µs, so the waiter polls for work that is due within this time. */
#define POLL_US 100

/* Returns the host's time at which the device's clock showed @tick. Where the driver cannot tell, @tick stays, and is
 * taken to be now. */
static double
compare_clocks (GschedVkDevice *device, guint64 *tick)
{
  static const VkCalibratedTimestampInfoEXT domain = { VK_STRUCTURE_TYPE_CALIBRATED_TIMESTAMP_INFO_EXT,
                                                       .timeDomain = VK_TIME_DOMAIN_DEVICE_EXT };
  double before_us = gsched_now_us ();
  guint64 current, deviation;

  if (device->GetCalibratedTimestampsEXT == NULL ||
      !GSCHED_VK_CALL (device, NULL, GetCalibratedTimestampsEXT, device->handle, 1, &domain, &current, &deviation))
    return before_us;
  *tick = current;
  return (before_us + gsched_now_us ()) / 2;
}

/* Without timestamps, the commands get no length. */
static void
read_timings (GschedVkDevice *device, const GschedSubmission *submission)
{
  const GschedVkRecording *recording = submission->state;
  guint32 count = submission->list.count, bits = device->adapter->queues[submission->queue].timestamp_bits;
  g_autofree guint64 *ticks = g_new0 (guint64, count + 1);
  guint64 mask = bits < 64 ? ((guint64) 1 << bits) - 1 : G_MAXUINT64, latest;
  double now_us, tick_us = device->adapter->properties.limits.timestampPeriod / 1000;

  if (recording->timestamps == VK_NULL_HANDLE ||
      !GSCHED_VK_CALL (device, NULL, GetQueryPoolResults, device->handle, recording->timestamps, 0, count + 1,
                       (count + 1) * sizeof *ticks, ticks, sizeof *ticks, VK_QUERY_RESULT_64_BIT))
    mask = 0;
  latest = ticks[count];
  now_us = compare_clocks (device, &latest);
  /* A clock that seems to have gone back was read a little early. */
  if (((latest - ticks[count]) & mask) > mask / 2)
    latest = ticks[count];
  for (guint32 i = 0; i < count; i++)
    submission->timings[i] = (GschedTiming){ now_us - (double) ((latest - ticks[i]) & mask) * tick_us,
                                             now_us - (double) ((latest - ticks[i + 1]) & mask) * tick_us };
}

static void
drop_fence (GschedVkDevice *device, GschedSubmission *submission)
{
  if (submission->fence != 0)
    device->DestroyFence (device->handle, (VkFence) submission->fence, NULL);
  submission->fence = 0;
}

static gboolean
add_fence (GschedVkDevice *device, GschedSubmission *submission, GError **error)
{
  VkFence fence = VK_NULL_HANDLE;

  submission->fence = 0;
  if (submission->fenced != NULL && !gsched_vk_create_fence (device, &fence, error))
    return FALSE;
  submission->fence = (guint64) fence;
  return TRUE;
}

static void
hand_out_fence (GschedVkDevice *device, GschedSubmission *submission)
{
  GSCHED_AUTO_FD int sync_file =
      submission->fence != 0 ? gsched_vk_export_fence (device, (VkFence) submission->fence) : -1;

  if (sync_file >= 0)
    submission->fenced (submission, sync_file);
}

/* Ends the submissions up to @point. Whatever ends on a lost device has failed. */
static void
retire (GschedVkQueue *queue, guint64 point)
{
  GschedTaskList ended = { 0 };
  GschedTask *task;

  gsched_lock (&queue->lock);
  while (queue->in_flight.head != NULL &&
         GSCHED_CONTAINER (queue->in_flight.head, GschedSubmission, task)->point <= point)
    {
      task = gsched_task_list_pop (&queue->in_flight);
      queue->reached = GSCHED_CONTAINER (task, GschedSubmission, task)->point;
      gsched_task_list_append (&ended, task);
    }
  gsched_unlock (&queue->lock);

  while ((task = gsched_task_list_pop (&ended)) != NULL)
    {
      GschedSubmission *submission = GSCHED_CONTAINER (task, GschedSubmission, task);
      g_autoptr (GError) error = g_steal_pointer (&submission->verdict);

      if (submission->state != NULL && submission->timings != NULL)
        read_timings (queue->device, submission);
      if (submission->state != NULL)
        gsched_recording_unref (submission->state);
      drop_fence (queue->device, submission);
      if (error == NULL)
        gsched_vk_check_present (queue->device, &error);
      submission->done (submission, error);
    }
}

static void
await_point (GschedVkQueue *queue, guint64 point)
{
  VkSemaphoreWaitInfo info = { VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO, .semaphoreCount = 1,
                               .pSemaphores = &queue->timeline, .pValues = &point };
  VkResult result = queue->device->WaitSemaphores (queue->device->handle, &info, G_MAXUINT64);

  gsched_vk_device_check (queue->device, result, "vkWaitSemaphores", NULL);
  if (result == VK_SUCCESS || result == VK_ERROR_DEVICE_LOST)
    retire (queue, point);
  else
    g_usleep (RETRY_US);
}

/* A reset GPU's counter advances too, and Mesa looks for a reset only in a wait. That one returns at once. */
static void
poll_queue (GschedVkQueue *queue)
{
  guint64 point;

  if (GSCHED_VK_CALL (queue->device, NULL, GetSemaphoreCounterValue, queue->device->handle, queue->timeline, &point) &&
      point > queue->reached)
    await_point (queue, point);
}

void
gsched_vk_poll (GschedBackend *backend)
{
  GschedVkDevice *device = (GschedVkDevice *) backend;

  for (GschedVkQueue *queue = device->queues; queue < device->queues + GSCHED_N_QUEUE_KINDS; queue++)
    if (queue->reached < queue->submitted)
      {
        atomic_store_explicit (&queue->is_polled, TRUE, memory_order_relaxed);
        poll_queue (queue);
      }
}

/* Gives the point of the oldest submission and when it is due, once there is one. FALSE when the queue has stopped. */
static gboolean
await_submission (GschedVkQueue *queue, guint64 *point, double *due_us)
{
  const GschedSubmission *oldest;
  GSCHED_LOCKED (&queue->lock);

  while (queue->in_flight.head == NULL && !queue->stopping)
    pthread_cond_wait (&queue->wake, &queue->lock);
  if (queue->in_flight.head == NULL)
    return FALSE;
  oldest = GSCHED_CONTAINER (queue->in_flight.head, GschedSubmission, task);
  *point = oldest->point;
  *due_us = oldest->due_us;
  return TRUE;
}

/* Returns whether @point was reached. It gives way to a caller that polls, and to a software GPU, which needs the core.
 */
static gboolean
poll_if_due (GschedVkQueue *queue, guint64 point, double due_us)
{
  double deadline_us = gsched_now_us () + POLL_US;

  if (due_us > deadline_us || queue->device->adapter->adapter.type == GSCHED_ADAPTER_SOFTWARE)
    return FALSE;
  for (; queue->reached < point && !queue->is_polled && gsched_now_us () < deadline_us; gsched_relax ())
    poll_queue (queue);
  return queue->reached >= point;
}

static gpointer
watch (gpointer queue)
{
  guint64 point;
  double due_us;

  while (await_submission (queue, &point, &due_us))
    if (!poll_if_due (queue, point, due_us))
      await_point (queue, point);
  return NULL;
}

static gboolean
send_commands (GschedVkQueue *queue,
               const GschedSubmission *submission,
               const VkCommandBuffer *commands,
               guint32 n_commands,
               GError **error)
{
  static const VkPipelineStageFlags stages[GSCHED_N_QUEUE_KINDS] = { VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                                                                     VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                                                                     VK_PIPELINE_STAGE_ALL_COMMANDS_BIT };
  GschedVkDevice *device = queue->device;
  /* The layer does not see order that comes from a wait on the host, so it is shown all that has ended. */
  gboolean validating = device->adapter->vulkan->messenger != VK_NULL_HANDLE;
  VkSemaphore semaphores[GSCHED_N_QUEUE_KINDS];
  guint64 points[GSCHED_N_QUEUE_KINDS];
  VkTimelineSemaphoreSubmitInfo values = {
    VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO, NULL, 0, points, 1, &submission->point
  };
  VkSubmitInfo info = {
    VK_STRUCTURE_TYPE_SUBMIT_INFO, &values, 0, semaphores, stages, n_commands, commands, 1, &queue->timeline
  };

  for (guint kind = 0; kind < GSCHED_N_QUEUE_KINDS; kind++)
    {
      const GschedVkQueue *other = &device->queues[kind];
      guint64 submitted = other->submitted, reached = other->reached;
      /* A point that was promised, but whose submission failed, stands for the one before it. */
      guint64 point = other == queue ? submitted : MIN (submission->waits[kind], submitted);

      if (validating ? MAX (point, reached) == 0 : point <= reached)
        continue;
      semaphores[info.waitSemaphoreCount] = other->timeline;
      points[info.waitSemaphoreCount++] = MAX (point, reached);
    }
  values.waitSemaphoreValueCount = info.waitSemaphoreCount;
  return GSCHED_VK_CALL (device, error, QueueSubmit, queue->handle, 1, &info, (VkFence) submission->fence);
}

static gboolean
send_recordings (GschedVkQueue *queue,
                 const GschedSubmission *submission,
                 GschedRecording *const *recordings,
                 guint32 count,
                 GError **error)
{
  VkCommandBuffer few[RECORDINGS_ON_THE_STACK + 1];
  g_autofree VkCommandBuffer *many = count > RECORDINGS_ON_THE_STACK ? g_new (VkCommandBuffer, count + 1) : NULL;
  VkCommandBuffer *commands = count > RECORDINGS_ON_THE_STACK ? many : few;
  gboolean writes_mapped = FALSE;

  for (guint32 i = 0; i < count; i++)
    {
      commands[i] = ((const GschedVkRecording *) recordings[i])->commands.handle;
      writes_mapped |= ((const GschedVkRecording *) recordings[i])->writes_mapped;
    }
  commands[count] = queue->to_host;
  return send_commands (queue, submission, commands, count + writes_mapped, error);
}

gboolean
gsched_vk_submit (GschedBackend *backend, GschedSubmission *submission, GError **error)
{
  GschedVkDevice *device = (GschedVkDevice *) backend;
  GschedVkQueue *queue = &device->queues[submission->queue];
  GschedRecording *own = NULL;

  if (!queue->has_waiter)
    queue->has_waiter = gsched_thread_start (&queue->waiter, "gsched-waiter", watch, queue, error);
  if (!queue->has_waiter || !gsched_vk_check_present (device, error))
    return FALSE;
  if (submission->n_recordings == 0)
    {
      own = (GschedRecording *) gsched_vk_record_timed (device, submission->queue, &submission->list,
                                                        submission->timings != NULL, error);
      if (own == NULL)
        return FALSE;
    }
  if (!add_fence (device, submission, error) ||
      !send_recordings (queue, submission, own != NULL ? &own : submission->recordings,
                        own != NULL ? 1 : submission->n_recordings, error))
    {
      drop_fence (device, submission);
      g_clear_pointer (&own, gsched_recording_unref);
      return FALSE;
    }

  backend->n_submissions++;
  submission->state = own;
  submission->verdict = NULL;
  gsched_vk_check_complaints (device->adapter->vulkan, &submission->verdict);
  hand_out_fence (device, submission);

  atomic_store_explicit (&queue->is_polled, FALSE, memory_order_relaxed);
  gsched_lock (&queue->lock);
  queue->submitted = submission->point;
  gsched_task_list_append (&queue->in_flight, &submission->task);
  gsched_unlock (&queue->lock);
  pthread_cond_signal (&queue->wake);
  return TRUE;
}

gboolean
gsched_vk_queue_init (GschedVkDevice *device, GschedQueueKind kind, GError **error)
{
  GschedVkQueue *queue = &device->queues[kind];
  GschedVkQueueChoice choice = device->adapter->queues[kind];
  VkSemaphoreTypeCreateInfo type = { VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                     .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE };
  VkSemaphoreCreateInfo semaphore_info = { VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &type, 0 };
  VkSemaphore timeline;

  queue->device = device;
  device->GetDeviceQueue (device->handle, choice.family, choice.index, &queue->handle);
  if (!GSCHED_VK_CALL (device, error, CreateSemaphore, device->handle, &semaphore_info, NULL, &timeline))
    return FALSE;
  queue->timeline = timeline;
  return gsched_vk_record_to_host (device, kind, error);
}

void
gsched_vk_queue_stop (GschedVkQueue *queue)
{
  gsched_lock (&queue->lock);
  queue->stopping = TRUE;
  gsched_unlock (&queue->lock);
  pthread_cond_signal (&queue->wake);
  if (queue->has_waiter)
    pthread_join (queue->waiter, NULL);
  queue->has_waiter = FALSE;
}

void
gsched_vk_queue_clear (GschedVkQueue *queue)
{
  GschedVkDevice *device = queue->device;

  if (device == NULL)
    return;
  gsched_vk_commands_clear (queue);
  device->DestroySemaphore (device->handle, queue->timeline, NULL);
}
