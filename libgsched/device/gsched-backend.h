/* A GschedBackend is an open device. It allocates memory, compiles shaders, and runs lists of commands on its queues.
 * cpu/ and vulkan/ each implement the table of functions GschedBackendClass, and tests/backend.c tests both alike.
 *
 * From the smallest thing to the largest:
 *
 *   block        one allocation of the driver; gsched-allocator.h divides blocks among buffers
 *   region       a range of a block's bytes that a command reads or writes
 *   command      one kernel, copy or fill, over regions
 *   recording    commands that are prepared once and can be submitted many times; on a GPU, one command buffer
 *   submission   recordings, or a list of commands, handed to one queue, with a callback for their end
 *
 * Each queue of a GPU has a timeline: a counter that rises to a submission's point when that submission ends. A
 * submission waits for another queue by naming a point of that queue's timeline.
 *
 * A backend decides nothing about order. It is told of each barrier, link and wait, and knows no job, plan or buffer.
 *
 * The device's state in run/queue/ owns the backend. GschedBackendClass says which thread may call what.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "base/gsched-box.h"
#include "base/gsched-control.h"
#include "base/gsched-task.h"
#include "kernel/gsched-routine.h"
#include "kernel/gsched-shader.h"

typedef struct _GschedBackend GschedBackend;
typedef struct _GschedSubmission GschedSubmission;

/* A shader, compiled for one GPU with one set of constants. Immutable and reference-counted. */
typedef struct _GschedPipeline GschedPipeline;

/* One allocation of the driver, which its allocator or importer frees. A backend puts its own fields after these. */
typedef struct
{
  GschedBackend *backend; /* NULL for memory that is only borrowed */
  guint64 id;             /* never used again by its backend, unlike its address */
  guint64 size;
  guint8 *mapped;      /* NULL if the host cannot reach it */
  gboolean needs_sync; /* the host's caches are not coherent with the device */
} GschedBlock;

/* The bytes of a block that a command uses, and how. It does not keep the block alive. */
typedef struct
{
  GschedBlock *block; /* NULL where @size is 0 */
  guint64 offset;
  guint64 size;
  GschedAccess access;

  /* The bytes may hold an image, in a block from @allocate_for_images. Then the region is all of its memory, and only a
   * GPU's compute queue uses it. The backend finds its own object for the image by the block, the offset and the type.
   */
  gboolean is_fresh;            /* the image's life starts with this command, so the bytes mean nothing yet */
  const GschedImageType *image; /* NULL for linear bytes */
} GschedRegion;

typedef enum
{
  GSCHED_COMMAND_KERNEL, /* a pipeline on a GPU, a routine on the CPU */
  GSCHED_COMMAND_COPY,   /* from the first region to the second, which do not overlap; either may be an image */
  GSCHED_COMMAND_FILL,   /* repeats the 8 bytes of @data over the region, on the compute queue. With no data it only
                            starts an image's life */
  GSCHED_COMMAND_TEST,   /* sets predicates, as base/gsched-control.h says; it has none itself. On the compute queue */
} GschedCommandKind;

/* One kernel, copy or fill. It owns nothing that it points to. */
typedef struct
{
  GschedCommandKind kind;
  /* On a GPU, it starts after all earlier commands of the queue have ended. For a plan, plan/gsched-pass-barriers.c
   * decides this, and for eager work run/queue/gsched-eager-barriers.c. vulkan/gsched-vk-record.c records it. */
  gboolean barrier;
  guint32 n_regions;
  guint32 n_data;               /* in bytes */
  const GschedRegion *regions;  /* for a kernel, one for each binding */
  const guint8 *data;           /* a kernel's parameters, a fill's pattern, or a copy's GschedBox */
  guint64 size[3];              /* a kernel's invocations along each axis */
  GschedPipeline *pipeline;     /* the kernel, on a GPU */
  const GschedRoutine *routine; /* the kernel, on the CPU */
  const guint8 *constants;      /* for a routine; a pipeline has them compiled in */
  const char *label;            /* for error messages and debuggers; may be NULL */

  /* These two may be NULL, and are only for the compute queue. Both are read when the command's turn comes, and are
   * aligned to 4 bytes. */
  const GschedRegion *predicate; /* a word, without which it does nothing: see base/gsched-control.h */
  const GschedRegion *size_from; /* 1 to 3 words that lower a kernel's @size along the first axes */
  gboolean is_size_signed;       /* those are i32, and a negative one counts as 0 */
} GschedCommand;

/* The box of a copy that moves only some rows of its regions, which are then linear. NULL for any other command. */
static inline const GschedBox *
gsched_command_get_box (const GschedCommand *command)
{
  if (command->kind != GSCHED_COMMAND_COPY || command->n_data != sizeof (GschedBox))
    return NULL;
  return (const GschedBox *) (gconstpointer) command->data;
}

/* Commands, and the order among them. A GPU takes the order from the commands' barriers, and the CPU from the links. */
typedef struct
{
  const GschedCommand *commands;
  guint32 count;

  /* Command i waits for the commands @links[j] - @link_base, for each j from @first_links[i] up to
   * @first_links[i + 1]. The base lets a list point into the links of a whole plan. Without @first_links none waits. */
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

/* When one command ran. */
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
  gboolean tries_to_map; /* the host cannot map the dma-buf itself, so the block gives it access if the driver can */
} GschedImport;

/* Work for one queue. The caller owns it, and leaves it and all that it points to alone from submitting until @done. */
struct _GschedSubmission
{
  GschedQueueKind queue;
  const GschedAtomicPriority *priority; /* its priority among the CPU's work */
  GschedRecording *const *recordings;   /* at most one on the CPU */
  guint32 n_recordings;
  GschedCommandList list; /* used if there are no recordings */
  GschedTiming *timings;  /* if not NULL, receives one for each command of @list, on the clock of gsched_now_us() */

  /* On a GPU it starts after earlier submissions to its queue, and after these points of the other queues. */
  guint64 waits[GSCHED_N_QUEUE_KINDS];
  guint64 point; /* above those of earlier submissions to its queue */
  double due_us; /* when it is expected to end, which tells the backend whether to poll or to sleep */

  /* These run on any thread, with no lock held. Only the CPU calls the last two, which may be NULL: it asks
   * @is_cancelled between commands, and tells @advanced how many more have ended. */
  void (*done) (GschedSubmission *submission, const GError *error);
  gboolean (*is_cancelled) (GschedSubmission *submission);
  void (*advanced) (GschedSubmission *submission, guint32 n_commands);
  atomic_bool *has_started; /* if not NULL, the CPU sets it when a worker starts a command */

  /* Only for a GPU that makes sync_files, and may be NULL. Submitting calls it before @done, unless the driver fails to
   * make one. A software driver blocks for that until the work has ended. */
  void (*fenced) (GschedSubmission *submission, int sync_file);
  /* Only for a GPU, and may be NULL. Submitting calls it if the validation layer has found fault with the work, which
   * runs all the same. @done gets the same error. */
  void (*found_invalid) (GschedSubmission *submission, const GError *error);

  /* The backend's own. */
  guint64 fence;            /* the VkFence behind @fenced, or 0 */
  GschedTask task;          /* its link in the queue's list of submissions in flight */
  gpointer state;           /* the recording that was made of @list, or NULL */
  GError *validation_error; /* what the validation layer said of submitting it, kept for @done */
};

/* What a backend implements. Unless noted, each may be called from any thread at any time. */
typedef struct
{
  GschedBlock *(*allocate) (GschedBackend *backend, GschedMemoryKind kind, guint64 size, GError **error);
  void (*free_block) (GschedBlock *block);
  /* These two are NULL on the CPU. @export makes a dma-buf in the device's memory, and returns it or -1. */
  GschedBlock *(*import) (GschedBackend *backend, const GschedImport *import, GError **error);
  int (*export) (GschedBackend *backend, guint64 size, GError **error);
  /* These three are NULL on the CPU. Images have blocks of their own, in the device's memory, which are never mapped.
   */
  gboolean (*measure_image) (GschedBackend *backend,
                             const GschedImageType *type,
                             GschedImageMemory *memory,
                             GError **error);
  GschedBlock *(*allocate_for_images) (GschedBackend *backend, guint64 size, GError **error);
  /* The lives of all images within these bytes have ended, so the backend need not keep its objects for them. */
  void (*release_images) (GschedBlock *block, guint64 offset, guint64 size);
  /* Makes the host's writes visible to the device (WRITE), or the device's to the host (READ). */
  gboolean (*sync) (const GschedRegion *region, GschedAccess direction, GError **error);

  /* Returns a new reference, and may compile for a long time. NULL on the CPU. */
  GschedPipeline *(*get_pipeline) (GschedBackend *backend,
                                   GschedShader *shader,
                                   const guint8 *constants,
                                   GError **error);
  void (*unref_pipeline) (GschedPipeline *pipeline);
  /* Compiles what else the pipeline needs for a command of @size, which @record would otherwise do. NULL on the CPU. */
  gboolean (*prepare_size) (GschedPipeline *pipeline, const guint64 size[3], GError **error);
  /* Frees the pipelines that only the backend holds. NULL on the CPU. */
  void (*trim_pipelines) (GschedBackend *backend);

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

  /* Waits for all that was submitted, and ends the backend's threads, so none of those may call it. Nothing is
   * submitted afterwards. */
  void (*stop) (GschedBackend *backend);
  /* After @stop, once its blocks, pipelines and recordings are gone. */
  void (*free) (GschedBackend *backend);
} GschedBackendClass;

/* A backend puts its own fields after these. Those that are not atomic never change. */
struct _GschedBackend
{
  const GschedBackendClass *klass;
  guint32 max_commands_per_recording; /* how many one recording on a GPU should hold; 1 also limits a submission */
  guint64 alignment;                  /* of allocations within a block */
  atomic_bool has_copy_kernels;       /* a copy on the compute queue compiles nothing */
  _Atomic guint64 n_blocks;           /* ever allocated */
  _Atomic guint64 n_recordings;       /* ever recorded */
  _Atomic guint64 n_submissions;      /* ever submitted */
};

/* The host's address of a region whose block is mapped, or NULL for an empty one. */
static inline gpointer
gsched_region_pointer (const GschedRegion *region)
{
  return region->block != NULL ? region->block->mapped + region->offset : NULL;
}

/* Keeps the host's caches and the device in step, where the memory does not do that itself. Call it with READ before
 * the host accesses the region at all, and with WRITE afterwards. */
static inline gboolean
gsched_region_sync (const GschedRegion *region, GschedAccess direction, GError **error)
{
  if (G_LIKELY (region->block == NULL || !region->block->needs_sync))
    return TRUE;
  if (direction == GSCHED_ACCESS_WRITE && !(region->access & GSCHED_ACCESS_WRITE))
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
