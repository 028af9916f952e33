/* Watches a queue's timeline, and ends the submissions that it has reached.
 *
 * Each queue has a waiter thread that sleeps in vkWaitSemaphores, since not every driver offers a file descriptor to
 * poll. Waking from that sleep is slow, so two things get ahead of it. A caller that blocks for a result polls through
 * gsched_vk_poll(); run/job/gsched-wait.c says when. If no caller does, the waiter polls for work that is nearly due.
 *
 * So several threads may find the same point reached. The one that takes a submission off the list ends it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "device/vulkan/gsched-vk.h"

/* How long to pause when the driver has no memory even to wait. */
#define RETRY_US 1000
/* Waking from a sleep in the driver takes 25 to 35 µs, so the waiter polls for work that is due within this time. */
#define POLL_US 100

/* Whatever ends on a lost device has failed. The submission may be gone afterwards. */
static void
end_submission (GschedVkDevice *device, GschedSubmission *submission)
{
  g_autoptr (GError) error = g_steal_pointer (&submission->validation_error);

  if (submission->state != NULL)
    {
      if (submission->timings != NULL)
        gsched_vk_read_timings (device, submission);
      gsched_recording_unref (submission->state);
    }
  gsched_vk_submission_destroy_fence (device, submission);
  if (error == NULL)
    gsched_vk_check_not_lost (device, &error);
  submission->done (submission, error);
}

static void
end_submissions_up_to (GschedVkQueue *queue, guint64 point)
{
  GschedTaskList ended = { 0 };
  GschedTask *task;

  gsched_lock (&queue->lock);
  while (queue->in_flight.head != NULL)
    {
      GschedSubmission *oldest = GSCHED_CONTAINER_OF (queue->in_flight.head, GschedSubmission, task);

      if (oldest->point > point)
        break;
      gsched_assert (queue->reached < oldest->point && oldest->point <= queue->submitted);
      gsched_task_list_remove (&queue->in_flight, &oldest->task);
      queue->reached = oldest->point;
      gsched_task_list_append (&ended, &oldest->task);
    }
  gsched_unlock (&queue->lock);

  /* Their callbacks may submit more, so they run without the lock. */
  while ((task = gsched_task_list_pop (&ended)) != NULL)
    end_submission (queue->device, GSCHED_CONTAINER_OF (task, GschedSubmission, task));
}

/* Sleeps in the driver until the timeline reaches @point or the device is lost, and ends what that completes. */
static void
wait_for_point (GschedVkQueue *queue, guint64 point)
{
  VkSemaphoreWaitInfo info = {
    .sType = VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO,
    .semaphoreCount = 1,
    .pSemaphores = &queue->timeline,
    .pValues = &point,
  };
  VkResult result = queue->device->WaitSemaphores (queue->device->handle, &info, G_MAXUINT64);

  gsched_vk_device_check (queue->device, result, "vkWaitSemaphores", NULL);
  if (result == VK_SUCCESS || result == VK_ERROR_DEVICE_LOST)
    end_submissions_up_to (queue, point);
  else
    g_usleep (RETRY_US);
}

/* Ends what is complete, without blocking. */
static void
poll_queue (GschedVkQueue *queue)
{
  guint64 point;

  if (!GSCHED_VK_CALL (queue->device, NULL, GetSemaphoreCounterValue, queue->device->handle, queue->timeline, &point))
    return;

  /* A reset GPU's counter advances too, and Mesa looks for a reset only in a wait. This one returns at once. */
  if (point > queue->reached)
    wait_for_point (queue, point);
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
wait_for_submission (GschedVkQueue *queue, guint64 *point, double *due_us)
{
  const GschedSubmission *oldest;
  GSCHED_LOCKED (&queue->lock);

  while (queue->in_flight.head == NULL && !queue->stopping)
    pthread_cond_wait (&queue->wake, &queue->lock);
  if (queue->in_flight.head == NULL)
    return FALSE;
  oldest = GSCHED_CONTAINER_OF (queue->in_flight.head, GschedSubmission, task);
  *point = oldest->point;
  *due_us = oldest->due_us;
  return TRUE;
}

/* Polls for a short time if the work is nearly due, and returns whether @point was reached. */
static gboolean
poll_if_due (GschedVkQueue *queue, guint64 point, double due_us)
{
  double deadline_us = gsched_now_us () + POLL_US;

  /* A software GPU needs the core that polling would take. */
  if (due_us > deadline_us || queue->device->adapter->adapter.type == GSCHED_ADAPTER_SOFTWARE)
    return FALSE;

  /* One polling thread is enough, so the waiter gives way to a caller. */
  while (queue->reached < point && !queue->is_polled && gsched_now_us () < deadline_us)
    {
      poll_queue (queue);
      gsched_cpu_pause ();
    }
  return queue->reached >= point;
}

static gpointer
waiter_main (gpointer queue)
{
  guint64 point;
  double due_us;

  while (wait_for_submission (queue, &point, &due_us))
    if (!poll_if_due (queue, point, due_us))
      wait_for_point (queue, point);
  return NULL;
}

gboolean
gsched_vk_queue_start (GschedVkQueue *queue, GError **error)
{
  if (!queue->has_waiter)
    queue->has_waiter = gsched_thread_start (&queue->waiter, "gsched-waiter", waiter_main, queue, error);
  return queue->has_waiter;
}

void
gsched_vk_queue_watch (GschedVkQueue *queue, GschedSubmission *submission)
{
  gsched_assert (queue->has_waiter);

  atomic_store_explicit (&queue->is_polled, FALSE, memory_order_relaxed);
  gsched_lock (&queue->lock);
  queue->submitted = submission->point;
  gsched_task_list_append (&queue->in_flight, &submission->task);
  gsched_unlock (&queue->lock);
  pthread_cond_signal (&queue->wake);
}

gboolean
gsched_vk_queue_init (GschedVkDevice *device, GschedQueueKind kind, GError **error)
{
  GschedVkQueue *queue = &device->queues[kind];
  GschedVkQueueChoice choice = device->adapter->queues[kind];
  VkSemaphoreTypeCreateInfo type = {
    .sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
    .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE,
  };
  VkSemaphoreCreateInfo semaphore_info = { .sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, .pNext = &type };
  VkSemaphore timeline;

  queue->device = device;
  device->GetDeviceQueue (device->handle, choice.family, choice.index, &queue->handle);
  if (!GSCHED_VK_CALL (device, error, CreateSemaphore, device->handle, &semaphore_info, NULL, &timeline))
    return FALSE;
  queue->timeline = timeline;
  return gsched_vk_record_host_barrier (device, kind, error);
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

  /* Opening the device failed before it came to this queue. */
  if (device == NULL)
    return;

  gsched_assert (!queue->has_waiter && queue->in_flight.head == NULL);
  gsched_vk_command_pools_clear (queue);
  device->DestroySemaphore (device->handle, queue->timeline, NULL);
}
