/* The life of a job system.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/job/gsched-job-system.h"

#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

#include "device/drm/gsched-drm.h"

/* Every public call checks for fork(), and looking at a page is much cheaper than asking for the process id. */
static guint8 *
make_fork_guard (void)
{
  guint8 *page = mmap (NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

  if (page == MAP_FAILED)
    return NULL;
  if (madvise (page, 1, MADV_WIPEONFORK) != 0)
    {
      munmap (page, 1);
      return NULL;
    }
  *page = TRUE;
  return page;
}

GschedJobSystem *
gsched_job_system_new (void)
{
  GschedJobSystem *system = gsched_refcounted_new (GschedJobSystem);

  system->main_queue = gsched_main_queue_new ();
  system->fd_watcher = gsched_fd_watcher_new (system->main_queue);
  system->fork_guard = make_fork_guard ();
  system->process = getpid ();
  system->drm_device = -1;
  return system;
}

GschedJobSystem *
gsched_job_system_ref (GschedJobSystem *system)
{
  return gsched_refcounted_ref (system);
}

static void
system_clear (gpointer data)
{
  GschedJobSystem *system = data;

  gsched_assert (system->running_callbacks.len == 0);

  gsched_vector_clear (&system->running_callbacks);
  gsched_fd_watcher_free (system->fd_watcher);
  gsched_clear_fd (&system->drm_device);
  if (system->fork_guard != NULL)
    munmap (system->fork_guard, 1);
  gsched_main_queue_release (system->main_queue);
}

void
gsched_job_system_unref (GschedJobSystem *system)
{
  gsched_refcounted_unref (system, system_clear);
}

gboolean
gsched_job_system_check_process (GschedJobSystem *system, GError **error)
{
  gboolean is_same_process;

  if (G_LIKELY (system->fork_guard != NULL))
    is_same_process = *system->fork_guard;
  else
    is_same_process = getpid () == system->process;

  if (G_LIKELY (is_same_process))
    return TRUE;
  return gsched_fail (error, RELEASED,
                      "The context belongs to the parent of this process, and cannot be used after fork()");
}

void
gsched_job_system_add_gpu (GschedJobSystem *system, GschedRunner *gpu)
{
  GSCHED_LOCKED (&system->order_lock);

  gsched_assert (system->n_gpus < G_N_ELEMENTS (system->gpus));

  system->gpus[system->n_gpus] = gpu;
  system->n_gpus++;
}

gboolean
gsched_job_system_is_within_work (GschedJobSystem *system)
{
  gboolean is_in_callback;

  if (gsched_thread_is_ours ())
    return TRUE;
  if (!gsched_main_queue_enter (system->main_queue))
    return FALSE;

  is_in_callback = system->running_callbacks.len > 0;
  gsched_main_queue_leave (system->main_queue);
  return is_in_callback;
}

void
gsched_job_system_drain (GschedJobSystem *system)
{
  gsched_assert (system->is_closing);

  gsched_fd_watcher_stop (system->fd_watcher);
  for (;;)
    {
      guint epoch = gsched_main_queue_get_epoch (system->main_queue);

      /* A cancelled callback calls none of the user's code, so any thread may end it. */
      gsched_main_queue_drain (system->main_queue, GSCHED_DRAIN_CALLS);
      if (system->n_unfinished == 0)
        return;
      gsched_main_queue_sleep (system->main_queue, epoch, GSCHED_DRAIN_CALLS, INFINITY);
    }
}

int
gsched_job_system_get_drm_device (GschedJobSystem *system, GError **error)
{
  if (!gsched_job_system_check_process (system, error))
    return -1;

  GSCHED_LOCKED (&system->drm_lock);

  if (system->drm_device < 0)
    system->drm_device = gsched_syncobj_open_device (error);
  return system->drm_device;
}
