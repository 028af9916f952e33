/* Wakes those who wait for room in a scheduler.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "eager/gsched-back-pressure.h"

#include "run/job/gsched-job-states.h"
#include "run/job/gsched-wait.h"

static gboolean
has_room (GschedBackPressure *pressure)
{
  return pressure->n_unfinished <= pressure->max_unfinished / 2 && pressure->held_bytes <= GSCHED_MAX_HELD_BYTES / 2;
}

void
gsched_back_pressure_wake (GschedBackPressure *pressure)
{
  g_autoptr (GschedJob) room = NULL;

  if (pressure->room == NULL || !has_room (pressure))
    return;

  gsched_lock (&pressure->lock);
  room = atomic_exchange (&pressure->room, NULL);
  gsched_unlock (&pressure->lock);
  if (room != NULL)
    gsched_job_release (room, NULL);
}

GschedJob *
gsched_back_pressure_watch_room (GschedBackPressure *pressure, GschedJobSystem *system)
{
  GschedJob *room;

  gsched_lock (&pressure->lock);
  if (pressure->room == NULL)
    pressure->room = gsched_job_new_latch (system);
  room = gsched_job_ref (pressure->room);
  gsched_unlock (&pressure->lock);

  /* There may be room already, and then no operation may be left to notice. */
  gsched_back_pressure_wake (pressure);
  return room;
}

gboolean
gsched_back_pressure_wait (GschedBackPressure *pressure,
                           GschedJobSystem *system,
                           GCancellable *cancellable,
                           GError **error)
{
  g_autoptr (GschedJob) room = NULL;

  if (gsched_job_system_is_within_work (system))
    return TRUE;

  room = gsched_back_pressure_watch_room (pressure, system);
  return gsched_job_wait (room, -1, FALSE, cancellable, error);
}
