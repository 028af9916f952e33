/* Chooses a stream for an eager kernel, in time that does not grow with the number of streams.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "eager/gsched-stream-choice.h"

/* A GPU needs a barrier each time it comes round to a stream. On an H100 that takes 2.3 µs, and 64 small kernels 15. */
#define DEFAULT_STREAMS 64
/* Looking at a stream reads memory that a worker writes, so only the next few in turn are compared. */
#define COMPARED_STREAMS 3

void
gsched_stream_set_init (GschedStreamSet *set, guint n_streams, guint n_workers)
{
  set->n_workers = n_workers;
  set->n_streams = n_streams > 0 ? n_streams : MAX (DEFAULT_STREAMS, 2 * n_workers);
}

void
gsched_stream_set_clear (GschedStreamSet *set)
{
  for (guint device = 0; device < GSCHED_MAX_DEVICES; device++)
    {
      g_autofree GschedStreamLoad *streams = set->devices[device].streams;

      for (guint i = 0; streams != NULL && i < set->n_streams; i++)
        g_clear_pointer (&streams[i].last, gsched_job_unref);
    }
}

static gboolean
is_idle (const GschedStreamLoad *stream)
{
  return stream->last == NULL || gsched_job_has_ended (stream->last);
}

/* A stream whose last job is one that @job waits for anyway, so that sharing it costs nothing; or NULL. */
static GschedStreamLoad *
find_predecessor_stream (const GschedStreamSet *set, const GschedDeviceLoad *device, const GschedJob *job)
{
  for (guint32 i = gsched_job_count_predecessors (job); i-- > 0;)
    {
      const GschedJob *earlier = gsched_job_get_predecessor (job, i);

      if (earlier->stream_index < set->n_streams && device->streams[earlier->stream_index].last == earlier)
        return &device->streams[earlier->stream_index];
    }
  return NULL;
}

/* Of the next few in turn, an idle one, or else the one that is expected to be free first. */
static GschedStreamLoad *
find_next_stream (const GschedStreamSet *set, const GschedDeviceLoad *device)
{
  GschedStreamLoad *best = NULL;

  for (guint i = 1; i <= COMPARED_STREAMS; i++)
    {
      GschedStreamLoad *stream = &device->streams[(device->cursor + i) % set->n_streams];

      if (is_idle (stream))
        return stream;
      if (best == NULL || stream->free_us < best->free_us)
        best = stream;
    }
  return best;
}

void
gsched_stream_set_assign (GschedStreamSet *set, GschedJob *job, double now_us, float cost_us, double end_us)
{
  guint index = gsched_job_get_device (job);
  GschedDeviceLoad *device = &set->devices[index];
  double n_parallel = index == GSCHED_HOST ? MIN (set->n_streams, set->n_workers) : 1;
  GschedStreamLoad *stream;
  const GschedStreamLoad *next;

  gsched_assert_locked (&job->system->order_lock);
  gsched_assert (job->runner != NULL && job->stream == NULL);

  if (device->streams == NULL)
    device->streams = g_new0 (GschedStreamLoad, set->n_streams);
  stream = find_predecessor_stream (set, device, job);
  if (stream == NULL)
    {
      stream = find_next_stream (set, device);
      device->cursor = stream - device->streams;
    }

  /* What was expected of work that has ended does not count, so errors of the estimates do not add up. */
  if (gsched_device_load_is_idle (device) || device->free_us < now_us)
    device->free_us = now_us;
  device->free_us += cost_us / n_parallel;
  stream->free_us = is_idle (stream) ? end_us : MAX (end_us, stream->free_us + cost_us);

  g_clear_pointer (&stream->last, gsched_job_unref);
  stream->last = gsched_job_ref (job);
  device->last = job;
  job->stream = &stream->stream;
  job->stream_index = stream - device->streams;

  /* The next call will ask whether this job has ended, and drop it. */
  next = &device->streams[(device->cursor + 1) % set->n_streams];
  if (next->last != NULL)
    gsched_prefetch (&next->last->references);
}
