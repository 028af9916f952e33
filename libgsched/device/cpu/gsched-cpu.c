/* The CPU backend's memory, recordings, copies and fills.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "device/cpu/gsched-cpu-private.h"

/* One thread copies this in about 40 µs, which is what waking another costs. */
#define BYTES_FOR_ONE_THREAD (512 * GSCHED_KIB)

/* For a copy and a fill, an invocation is a byte. */
static gboolean
run_copy (const GschedRoutine *routine, GschedInvocation *invocation, GError **error)
{
  const GschedRegion *regions = invocation->command->regions;

  memcpy ((guint8 *) gsched_region_pointer (&regions[1]) + invocation->first,
          (const guint8 *) gsched_region_pointer (&regions[0]) + invocation->first,
          invocation->past - invocation->first);
  return TRUE;
}

static gboolean
run_box_copy (const GschedRoutine *routine, GschedInvocation *invocation, GError **error)
{
  const GschedCommand *command = invocation->command;

  gsched_box_copy (gsched_command_get_box (command), gsched_region_pointer (&command->regions[0]),
                   gsched_region_pointer (&command->regions[1]), invocation->first, invocation->past);
  return TRUE;
}

static gboolean
run_fill (const GschedRoutine *routine, GschedInvocation *invocation, GError **error)
{
  guint8 *bytes = gsched_region_pointer (invocation->command->regions);
  const guint8 *pattern = invocation->command->data;
  guint64 at = invocation->first;
  guint64 word;

  /* Single bytes up to the start of a pattern, then whole patterns, then the bytes that are left. */
  memcpy (&word, pattern, sizeof word);
  for (; at < invocation->past && at % sizeof word != 0; at++)
    bytes[at] = pattern[at % sizeof word];
  for (; at + sizeof word <= invocation->past; at += sizeof word)
    memcpy (bytes + at, &word, sizeof word);
  for (; at < invocation->past; at++)
    bytes[at] = pattern[at % sizeof word];
  return TRUE;
}

const GschedRoutine *
gsched_cpu_find_routine (const GschedCommand *command, guint64 *n_invocations)
{
  static const GschedRoutine copy = { .run = run_copy, .grain = BYTES_FOR_ONE_THREAD };
  static const GschedRoutine box_copy = { .run = run_box_copy, .grain = BYTES_FOR_ONE_THREAD };
  static const GschedRoutine fill = { .run = run_fill, .grain = BYTES_FOR_ONE_THREAD };
  static const GschedRoutine test = { .run = gsched_cpu_run_test };

  if (command->kind == GSCHED_COMMAND_KERNEL)
    {
      *n_invocations = command->size[0] * command->size[1] * command->size[2];
      return command->routine;
    }
  if (command->kind == GSCHED_COMMAND_TEST)
    {
      *n_invocations = 1;
      return &test;
    }
  if (gsched_command_get_box (command) != NULL)
    {
      *n_invocations = gsched_box_count_bytes (gsched_command_get_box (command));
      return &box_copy;
    }
  *n_invocations = command->regions[0].size;
  return command->kind == GSCHED_COMMAND_COPY ? &copy : &fill;
}

static GschedBlock *
cpu_allocate (GschedBackend *backend, GschedMemoryKind kind, guint64 size, GError **error)
{
  gpointer memory = mmap (NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  GschedBlock *block;

  if (memory == MAP_FAILED)
    return gsched_fail_null (error, NO_MEMORY, "The system refused %" PRIu64 " bytes: %s", size, g_strerror (errno));

  madvise (memory, size, MADV_HUGEPAGE);
  block = g_new (GschedBlock, 1);
  *block = (GschedBlock){ .backend = backend, .size = size, .mapped = memory };
  block->id = ++backend->n_blocks;
  return block;
}

static void
cpu_free_block (GschedBlock *block)
{
  munmap (block->mapped, block->size);
  g_free (block);
}

static guint64
count_direct_invocations (const GschedCommand *command)
{
  guint64 count;
  const GschedRoutine *routine = gsched_cpu_find_routine (command, &count);

  if (command->predicate != NULL || command->size_from != NULL)
    return 0;
  for (guint32 i = 0; i < command->n_regions; i++)
    if (command->regions[i].block != NULL && command->regions[i].block->needs_sync)
      return 0;
  if (command->kind != GSCHED_COMMAND_KERNEL || routine->on_main || gsched_routine_is_split (routine, count))
    return 0;
  return count;
}

/* Returns the copy of @region, which may be NULL. @n_regions counts those that the recording has. */
static const GschedRegion *
copy_optional_region (GschedCpuRecording *recording, const GschedRegion *region, gsize *n_regions)
{
  if (region == NULL)
    return NULL;
  recording->regions[*n_regions] = *region;
  return &recording->regions[(*n_regions)++];
}

static void
copy_commands (GschedCpuRecording *recording, const GschedCommandList *list)
{
  gsize n_regions = 0;
  gsize n_data = 0;

  /* One array holds all regions and one all data, in which each command's is aligned for any parameter. */
  for (guint32 i = 0; i < list->count; i++)
    {
      n_regions += list->commands[i].n_regions;
      n_regions += (list->commands[i].predicate != NULL) + (list->commands[i].size_from != NULL);
      n_data += gsched_align_up (list->commands[i].n_data, sizeof (guint64));
    }
  recording->commands = g_new (GschedCommand, list->count + 1);
  recording->regions = g_new (GschedRegion, n_regions + 1);
  recording->data = g_malloc (n_data + 1);
  recording->direct_invocations = g_new (guint64, list->count + 1);

  /* Copy each command, and point it at the copies of its regions and data. */
  n_regions = n_data = 0;
  for (guint32 i = 0; i < list->count; i++)
    {
      GschedCommand *command = &recording->commands[i];

      *command = list->commands[i];
      recording->direct_invocations[i] = count_direct_invocations (command);
      if (command->n_regions > 0)
        command->regions =
            memcpy (recording->regions + n_regions, command->regions, command->n_regions * sizeof (GschedRegion));
      if (command->n_data > 0)
        command->data = memcpy (recording->data + n_data, command->data, command->n_data);
      n_regions += command->n_regions;
      n_data += gsched_align_up (command->n_data, sizeof (guint64));
      command->predicate = copy_optional_region (recording, command->predicate, &n_regions);
      command->size_from = copy_optional_region (recording, command->size_from, &n_regions);
    }
}

/* Reverses the list's links by a counting sort: O(commands + links). */
static void
find_successors (GschedCpuRecording *recording, const GschedCommandList *list)
{
  /* gsched_indices_new() adds a spare element, so this has count + 2. */
  guint32 *first = gsched_indices_new (list->count + 1, 0);

  recording->first_successors = first;
  recording->n_predecessors = gsched_indices_new (list->count, 0);
  for (guint32 i = 0; i < list->count; i++)
    {
      if (list->first_links != NULL)
        recording->n_predecessors[i] = list->first_links[i + 1] - list->first_links[i];
      if (recording->n_predecessors[i] == 0)
        gsched_vector_push (&recording->roots, i);
    }
  if (list->first_links == NULL)
    return;

  /* Count the successors of command i in first[i + 2], and sum up: then first[i + 1] is where they start. */
  recording->successors = gsched_indices_new (list->first_links[list->count] - list->first_links[0], 0);
  for (guint32 link = list->first_links[0]; link < list->first_links[list->count]; link++)
    first[list->links[link] - list->link_base + 2]++;
  for (guint32 i = 0; i < list->count; i++)
    first[i + 2] += first[i + 1];

  /* Filling them in moves first[i + 1] to their end, which is where those of command i + 1 start. */
  for (guint32 i = 0; i < list->count; i++)
    for (guint32 link = list->first_links[i]; link < list->first_links[i + 1]; link++)
      {
        guint32 predecessor = list->links[link] - list->link_base;

        gsched_assert (predecessor < i);
        recording->successors[first[predecessor + 1]++] = i;
      }
}

static GschedRecording *
cpu_record (GschedBackend *backend, GschedQueueKind queue, const GschedCommandList *list, GError **error)
{
  GschedCpuRecording *recording = g_new0 (GschedCpuRecording, 1);

  recording->recording.backend = backend;
  recording->recording.references = 1;
  recording->count = list->count;
  copy_commands (recording, list);
  find_successors (recording, list);
  backend->n_recordings++;
  return &recording->recording;
}

static void
cpu_free_recording (GschedRecording *base)
{
  GschedCpuRecording *recording = (GschedCpuRecording *) base;

  gsched_vector_clear (&recording->roots);
  g_free (recording->commands);
  g_free (recording->regions);
  g_free (recording->data);
  g_free (recording->direct_invocations);
  g_free (recording->n_predecessors);
  g_free (recording->first_successors);
  g_free (recording->successors);
  g_free (recording);
}

/* Workers end their submissions themselves, without delay. */
static void
cpu_poll (GschedBackend *backend)
{
}

static void
cpu_stop (GschedBackend *backend)
{
  gsched_workers_stop (((GschedCpu *) backend)->workers);
}

static void
cpu_free (GschedBackend *backend)
{
  gsched_workers_free (((GschedCpu *) backend)->workers);
  g_free (backend);
}

static const GschedBackendClass cpu_class = {
  .allocate = cpu_allocate,
  .free_block = cpu_free_block,
  .record = cpu_record,
  .free_recording = cpu_free_recording,
  .submit = gsched_cpu_submit,
  .poll = cpu_poll,
  .stop = cpu_stop,
  .free = cpu_free,
};

GschedBackend *
gsched_cpu_new (guint n_workers, GschedPostFunc post, gpointer post_data)
{
  GschedCpu *cpu = g_new0 (GschedCpu, 1);

  cpu->backend.klass = &cpu_class;
  cpu->backend.alignment = GSCHED_CPU_ALIGNMENT;
  cpu->workers = gsched_workers_new (n_workers > 0 ? n_workers : gsched_count_cores ());
  cpu->post = post;
  cpu->post_data = post_data;
  return &cpu->backend;
}

gboolean
gsched_cpu_defer (GschedBackend *backend, GschedTask *task)
{
  GschedWorkers *workers = ((GschedCpu *) backend)->workers;

  if (!gsched_workers_start (workers, NULL))
    return FALSE;
  gsched_workers_defer (workers, task);
  return TRUE;
}

void
gsched_cpu_reprioritize (GschedBackend *backend)
{
  gsched_workers_reprioritize (((GschedCpu *) backend)->workers);
}

guint
gsched_cpu_get_n_workers (GschedBackend *backend)
{
  return gsched_workers_get_count (((GschedCpu *) backend)->workers);
}

guint64
gsched_cpu_get_memory_bytes (void)
{
  return (guint64) sysconf (_SC_PHYS_PAGES) * (guint64) sysconf (_SC_PAGESIZE);
}
