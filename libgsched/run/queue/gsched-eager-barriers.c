/* Builds a command list from jobs, with no more barriers than their order needs.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/queue/gsched-eager-barriers.h"

#include "run/job/gsched-stream.h"

void
gsched_command_builder_reset (GschedCommandBuilder *builder, guint64 last_serial)
{
  builder->commands.len = 0;
  builder->regions.len = 0;
  /* A submission starts after the earlier ones of its queue. */
  builder->ordered_serial = last_serial;
}

static gboolean
needs_barrier (const GschedCommandBuilder *builder, const GschedJob *job)
{
  if (job->after.serial > builder->ordered_serial)
    return TRUE;
  return job->stream != NULL && job->stream->last_serial > builder->ordered_serial;
}

void
gsched_command_builder_add (GschedCommandBuilder *builder, GschedJob *job, guint64 serial)
{
  GschedCommand command = { .barrier = needs_barrier (builder, job), .n_regions = job->n_uses };

  gsched_assert (serial > builder->ordered_serial && serial > job->after.serial);

  if (command.barrier)
    builder->ordered_serial = serial - 1;
  if (job->stream != NULL)
    job->stream->last_serial = serial;

  for (guint32 i = 0; i < job->n_uses; i++)
    gsched_vector_push (&builder->regions, gsched_use_get_region (&job->uses[i], job->runner->device));
  if (job->n_uses > 0)
    command.regions = &builder->regions.data[builder->regions.len - job->n_uses];
  job->klass->describe (job, &command);
  gsched_vector_push (&builder->commands, command);
}

GschedCommandList
gsched_command_builder_finish (GschedCommandBuilder *builder)
{
  guint32 n_regions = 0;

  /* The vector of regions moves as it grows, so the commands point into it anew. */
  GSCHED_EACH (command, &builder->commands)
    {
      if (command->n_regions > 0)
        command->regions = &builder->regions.data[n_regions];
      n_regions += command->n_regions;
      if (command->size_from != NULL)
        command->size_from = &builder->regions.data[n_regions++];
    }
  gsched_assert (n_regions == builder->regions.len);

  return (GschedCommandList){ .commands = builder->commands.data, .count = builder->commands.len };
}

void
gsched_command_builder_clear (GschedCommandBuilder *builder)
{
  gsched_vector_clear (&builder->commands);
  gsched_vector_clear (&builder->regions);
}
