/* The interface of an open device: memory, pipelines, recorded commands, and queues with timelines.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "base/gsched-task.h"
#include "kernel/gsched-routine.h"
#include "kernel/gsched-shader.h"

typedef struct _GschedBackend GschedBackend;
typedef struct _GschedPipeline GschedPipeline;
typedef struct _GschedSubmission GschedSubmission;

/* One allocation of the driver. A backend puts its own fields after these. */
typedef struct
{
  GschedBackend *backend; /* NULL for memory that is only borrowed */
  guint64 id;             /* never used again by its backend, unlike its address */
  guint64 size;
  guint8 *mapped;      /* NULL if the host cannot reach it */
  gboolean needs_sync; /* the host's caches are not coherent with the device */
} GschedBlock;

typedef struct
{
  GschedBlock *block; /* NULL where @size is 0 */
  guint64 offset;
  guint64 size;
  GschedAccess access;
} GschedRegion;

typedef enum
{
  GSCHED_COMMAND_KERNEL, /* a pipeline on a GPU, a routine on the CPU */
  GSCHED_COMMAND_COPY,   /* from the first region to the second, which do not overlap */
  GSCHED_COMMAND_FILL,   /* repeats the 8 bytes of @data over the region; on the compute queue only */
} GschedCommandKind;

typedef struct
{
  GschedCommandKind kind;
  gboolean barrier; /* on a GPU, it starts after all earlier commands of the queue have ended */
  guint32 n_regions;
  guint32 n_data;
  const GschedRegion *regions;
  const guint8 *data; /* a kernel's parameters */
  guint64 size[3];    /* invocations */
  GschedPipeline *pipeline;
  const GschedRoutine *routine;
  const guint8 *constants; /* for a routine */
  const char *label;
} GschedCommand;

typedef struct
{
  const GschedCommand *commands;
  guint32 count;
  /* On the CPU, command i waits for the commands @links[@first_links[i]] up to @links[@first_links[i + 1]], less
   * @link_base. Without @first_links none waits. */
  const guint32 *first_links;
  const guint32 *links;
  guint32 link_base;
} GschedCommandList;

/* One call of a routine, for the invocations from @first up to @past. */
struct _GschedInvocation
{
  const GschedCommand *command;
  guint64 first;
  guint64 past;
  GschedSubmission *submission;
};

/* Commands that can be submitted many times, also while they still run. A backend puts its own fields after these. */
typedef struct
{
  GschedBackend *backend;
  atomic_uint references;
} GschedRecording;

typedef struct
{
  double start_us;
  double end_us;
} GschedTiming;

/* Memory from outside: that at @pointer, or without one the dma-buf @fd. Both stay the caller's. */
typedef struct
{
  int fd;
  guint8 *pointer;
  guint64 size;
  gboolean must_map;
} GschedImport;

/* All that it points to must last until @done. */
struct _GschedSubmission
{
  GschedQueueKind queue;
  const GschedAtomicPriority *urgency; /* for the CPU */
  GschedRecording *const *recordings;  /* at most one on the CPU */
  guint32 n_recordings;
  GschedCommandList list; /* used if there are no recordings */
  GschedTiming *timings;  /* if not NULL, receives one for each command of @list, on the clock of gsched_now_us() */

  /* On a GPU it starts after earlier submissions to its queue, and after these points of the other queues. */
  guint64 waits[GSCHED_N_QUEUE_KINDS];
  guint64 point; /* above those of earlier submissions to its queue */
  double due_us; /* when it is expected to end */

  /* These run on any thread, with no lock held. The CPU asks @is_cancelled between commands, and reports to @advanced.
   */
  void (*done) (GschedSubmission *submission, const GError *error);
  gboolean (*is_cancelled) (GschedSubmission *submission);
  void (*advanced) (GschedSubmission *submission, guint32 n_commands);
  atomic_bool *has_started; /* if not NULL, the CPU sets it when a worker takes up a command */

  /* Only for a GPU that makes sync_files, and may be NULL. Submitting calls it before @done, unless the driver fails to
   * make one. A software driver blocks for that until the work has ended. */
  void (*fenced) (GschedSubmission *submission, int sync_file);

  /* The backend's own. */
  guint64 fence;
  GschedTask task;
  gpointer state;
  GError *verdict;
};

/* Unless noted, each may be called from any thread at any time. */
typedef struct
{
  GschedBlock *(*allocate) (GschedBackend *backend, GschedMemoryKind kind, guint64 size, GError **error);
  void (*free_block) (GschedBlock *block);
  /* These two are NULL on the CPU. The second makes a dma-buf in the device's memory. */
  GschedBlock *(*import) (GschedBackend *backend, const GschedImport *import, GError **error);
  int (*export) (GschedBackend *backend, guint64 size, GError **error);
  /* Makes the host's writes visible to the device (WRITE), or the device's to the host (READ). */
  gboolean (*sync) (const GschedRegion *region, GschedAccess direction, GError **error);

  /* May compile for a long time. NULL on the CPU. */
  GschedPipeline *(*get_pipeline) (GschedBackend *backend,
                                   GschedShader *shader,
                                   const guint8 *constants,
                                   GError **error);
  void (*unref_pipeline) (GschedPipeline *pipeline);

  /* On a GPU, @record and @submit are for one thread at a time. The blocks, pipelines, routines and labels of a
   * recording must exist whenever it runs. */
  GschedRecording *(*record) (GschedBackend *backend,
                              GschedQueueKind queue,
                              const GschedCommandList *list,
                              GError **error);
  void (*free_recording) (GschedRecording *recording);
  /* If it succeeds, @submission->done is called once, perhaps before this returns. */
  gboolean (*submit) (GschedBackend *backend, GschedSubmission *submission, GError **error);
  /* Ends the submissions that are complete, sooner than the backend's threads would. Never blocks. */
  void (*poll) (GschedBackend *backend);

  /* Waits for all that was submitted, and ends the backend's threads. Not from one of them; nothing is submitted later.
   */
  void (*stop) (GschedBackend *backend);
  /* After @stop, once its blocks, pipelines and recordings are gone. */
  void (*free) (GschedBackend *backend);
} GschedBackendClass;

struct _GschedBackend
{
  const GschedBackendClass *klass;
  guint32 max_recorded;         /* how many commands one recording on a GPU should hold */
  guint64 alignment;            /* of allocations within a block */
  atomic_bool has_copy_kernels; /* a copy on the compute queue compiles nothing */
  _Atomic guint64 n_blocks;     /* ever allocated */
  _Atomic guint64 n_recordings; /* ever recorded */
  _Atomic guint64 n_submissions;
};

static inline gpointer
gsched_region_pointer (const GschedRegion *region)
{
  return region->block != NULL ? region->block->mapped + region->offset : NULL;
}

/* READ comes before the host touches the region at all, and WRITE after it has written. */
static inline gboolean
gsched_region_sync (const GschedRegion *region, GschedAccess direction, GError **error)
{
  if (G_LIKELY (region->block == NULL || !region->block->needs_sync) ||
      (direction == GSCHED_ACCESS_WRITE && !(region->access & direction)))
    return TRUE;
  return region->block->backend->klass->sync (region, direction, error);
}

static inline GschedRecording *
gsched_recording_ref (GschedRecording *recording)
{
  atomic_fetch_add_explicit (&recording->references, 1, memory_order_relaxed);
  return recording;
}

static inline void
gsched_recording_unref (GschedRecording *recording)
{
  if (atomic_fetch_sub (&recording->references, 1) == 1)
    recording->backend->klass->free_recording (recording);
}
