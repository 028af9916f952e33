/* A job is the one kind of synchronisation: work that starts when its predecessors have ended, and ends once, well or
 * not. A kernel, a copy, a batch of a plan, and a wait for a fence are all jobs. A GschedEvent is the public face of
 * one.
 *
 * A job is made with one hold on it, which keeps it from starting while it is built:
 *
 *   job = gsched_job_new (system, &klass, sizeof (MyJob), 2);
 *   gsched_job_add_use (job, input);                       gsched-job-order.h
 *   gsched_job_depend_on (job, earlier, GSCHED_EDGE_DATA);
 *   gsched_job_release (job, NULL);                        gsched-job-states.h
 *   gsched_job_unref (job);
 *
 * It keeps itself alive until it has ended, and holds plain structs, never GObjects. An earlier job's lock may be held
 * while a later one's is taken, never the other way round.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "run/job/gsched-job-system.h"
#include "run/job/gsched-resource.h"

typedef struct _GschedStream GschedStream;

/* A runner takes the jobs of one device once they are ready. queue/ has one kind for the CPU, and one for GPUs. Its
 * functions are called on any thread, with no lock held unless noted. */
typedef struct
{
  /* Runs a job whose predecessors have ended or are issued to the same GPU, or fails it in its turn. */
  void (*enqueue) (GschedRunner *runner, GschedJob *job);
  /* The priority of a job that it may hold has been raised. The caller may hold other locks. */
  void (*reprioritize) (GschedRunner *runner);
  /* Ends the jobs that are complete, and never blocks. NULL where polling would only take a core from the work. */
  void (*poll) (GschedRunner *runner);
} GschedRunnerClass;

struct _GschedRunner
{
  const GschedRunnerClass *klass;
  guint device;          /* its index in the machine model; all but GSCHED_HOST are GPUs */
  gboolean makes_fences; /* it can give a sync_file for a submission */
  _Atomic double due_us; /* when all that a GPU has been given is expected to end */
};

typedef enum
{
  GSCHED_PREPARE_DONE,
  GSCHED_PREPARE_FAILED,
  GSCHED_PREPARE_TOO_SLOW,
  GSCHED_PREPARE_STARTED, /* only on a GPU: it submits nothing itself, and goes on as after @start */
} GschedPrepareResult;

/* What a kind of job does. Each function may be NULL, and may run on any thread. A job with a runner has either
 * @describe or @prepare. */
typedef struct
{
  /* Makes what @describe will need on a GPU, such as a pipeline. It may take long, and may change the job's cost. */
  gboolean (*compile) (GschedJob *job, GError **error);
  /* Gives the job's one command, which comes with a region for each use, and may make the last its @size_from. A GPU
   * takes many such jobs in one submission. */
  void (*describe) (GschedJob *job, GschedCommand *command);
  /* Fills in a submission of its own. If it @must_be_quick it may decline, and is asked again on a helper thread. */
  GschedPrepareResult (*prepare) (GschedJob *job, GschedSubmission *submission, gboolean must_be_quick, GError **error);
  /* For a job with no runner whose work is done by parts (gsched_job_new_part()). It has begun, and ends itself. */
  void (*start) (GschedJob *job);
  /* Appends a reference to the parts that it is waiting for. */
  void (*list_parts) (GschedJob *job, GschedJobs *parts);
  /* Some of its commands have ended on the CPU. */
  void (*advanced) (GschedJob *job, guint32 n_commands);
  /* It succeeded, and held its queue about this long. */
  void (*measured) (GschedJob *job, double elapsed_us);
  /* It is submitted to a GPU, which gave this fence for it. */
  void (*fenced) (GschedJob *job, int sync_file);
  /* It is ending; nobody can see that yet. */
  void (*ended) (GschedJob *job, const GError *error);

  gboolean only_joins; /* once it is built, it waits for nothing but its predecessors */
  gboolean is_copy;
} GschedJobClass;

typedef enum
{
  GSCHED_JOB_WAITING,
  GSCHED_JOB_ISSUED, /* it has a point on a GPU's timeline, and cannot be recalled */
  GSCHED_JOB_ENDED,
  GSCHED_JOB_SETTLED, /* it has ended, and its notice is posted */
} GschedJobState;

typedef enum
{
  GSCHED_GROUP_FRESH, /* none of its jobs has begun */
  GSCHED_GROUP_STARTED,
  GSCHED_GROUP_WITHDRAWN, /* it was cancelled while it was fresh, so it changes nothing */
} GschedGroupState;

/* Jobs that are cancelled together: those of one run. All zeros is a fresh group. */
typedef struct
{
  atomic_int state; /* a GschedGroupState */
  atomic_bool is_cancelled;
  atomic_uint n_updaters; /* its jobs that may have written to the caller's buffers */
  GschedJob *held_job;    /* one that is held until the others have ended, which no edge shows; may be NULL */
} GschedJobGroup;

typedef enum
{
  GSCHED_EDGE_ORDER, /* the later job waits for the earlier one */
  GSCHED_EDGE_DATA,  /* and fails if that does */
} GschedEdgeKind;

typedef struct
{
  GschedJob *job;       /* the later one, with a reference */
  guint16 kind;         /* a GschedEdgeKind */
  guint16 waits_on_gpu; /* the earlier job is issued to the same GPU, so the host no longer holds the later one back */
} GschedEdge;

/* Where a job stands among the work of one GPU. */
typedef struct
{
  guint64 points[GSCHED_N_QUEUE_KINDS]; /* on each queue's timeline */
  guint64 serial;                       /* among the GPU's commands, for deciding barriers */
} GschedGpuPosition;

/* A job has room for this many successors, and as many predecessors. Most have no more, so they cost no allocation. */
#define GSCHED_JOB_OWN_EDGES 2

struct _GschedJob
{
  /* Its builder sets these before it releases the job. */
  const GschedJobClass *klass;
  GschedJobSystem *system;
  GschedRunner *runner; /* NULL if it only waits */
  GschedQueueKind queue;
  GschedAtomicPriority priority; /* low until its transaction or a successor raises it */
  GschedStream *stream;          /* may be NULL; must last until the job ends */
  guint32 stream_index;          /* among the streams of their owner */
  float cost_us;
  GschedJobGroup *group; /* may be NULL; must last until the job ends */
  GschedJob *whole;      /* the job that it is a part of, which ends after it; or NULL */
  GschedResourceUse *uses;
  guint32 n_uses;

  /* For the one thread that has the job at a time. */
  guint32 n_begun_accesses; /* the uses that have had gsched_use_begin_access() */
  gboolean needs_fences;    /* it uses a dma-buf, or is to give a fence */
  GschedTask task;          /* its link in whatever list it waits in */
  guint8 has_begun;         /* gsched_job_begin() has succeeded */
  guint8 may_have_run;      /* and its bytes may have changed */
  guint8 has_marked;        /* it failed, and marked its writes before it could end */

  atomic_uint references;
  atomic_uint n_blockers;  /* predecessors and holds; it is ready at 0 */
  atomic_bool is_claimed;  /* it has no runner, and some thread is ending it */
  atomic_bool is_awaited;  /* a thread may be asleep until it ends */
  atomic_bool has_started; /* on a worker; only for a job with @describe */
  _Atomic GschedJobState state;
  _Atomic (GError *) error; /* the first cause of its failure */

  GschedLock lock;         /* guards the rest, and changes of @state */
  GschedGpuPosition after; /* what it must follow on its GPU; once it is issued, that includes itself */
  guint32 n_successors;
  GschedEdge first_successors[GSCHED_JOB_OWN_EDGES];
  GSCHED_VECTOR (GschedEdge) more_successors;
  GschedNotice *notice;

  /* Those that had not ended when it came to depend on them, until it ends. Its builder adds them without the lock. */
  guint32 n_predecessors;
  GschedJob *first_predecessors[GSCHED_JOB_OWN_EDGES];
  GschedJobs more_predecessors;
};

/* @size is that of a struct that starts with a job. It has one hold, and room for @max_uses. */
gpointer gsched_job_new (GschedJobSystem *system, const GschedJobClass *klass, gsize size, guint32 max_uses);
/* The same for a part of a job that has started, such as a round of a loop. It has the whole's group and priority. The
 * whole's uses order it among other work, and are marked if it fails. */
gpointer gsched_job_new_part (GschedJob *whole, const GschedJobClass *klass, gsize size, guint32 max_uses);
/* A job that does nothing, and ends when its predecessors have. */
GschedJob *gsched_job_new_join (GschedJobSystem *system);
/* The same, for a hold that is released at some later time. */
GschedJob *gsched_job_new_latch (GschedJobSystem *system);
GschedJob *gsched_job_ref (GschedJob *job);
void gsched_job_unref (GschedJob *job);
/* Drops a reference to each, and frees the vector. */
void gsched_jobs_clear (GschedJobs *jobs);

/* Adds a hold to a job that has not begun. */
void gsched_job_hold (GschedJob *job);
/* Makes the job fail when its turn comes. It does nothing for NULL, or if the job has an error or has ended. */
void gsched_job_set_error (GschedJob *job, const GError *error);
/* Posts @notice when the job has ended. A job has one notice. */
void gsched_job_set_notice (GschedJob *job, GschedNotice *notice);
/* Returns whether the job's priority was lower. */
gboolean gsched_job_raise_priority (GschedJob *job, GschedPriority priority);
/* Appends a reference to each predecessor, unless the job has ended. */
void gsched_job_list_predecessors (GschedJob *job, GschedJobs *jobs);

static inline gboolean
gsched_job_has_ended (GschedJob *job)
{
  return atomic_load (&job->state) >= GSCHED_JOB_ENDED;
}

static inline gboolean
gsched_job_is_cancelled (GschedJob *job)
{
  if (atomic_load_explicit (&job->system->is_closing, memory_order_relaxed))
    return TRUE;
  return job->group != NULL && atomic_load_explicit (&job->group->is_cancelled, memory_order_relaxed);
}

/* The job whose uses stand for those of @job: itself, unless it is a part. */
static inline const GschedJob *
gsched_job_get_outermost (const GschedJob *job)
{
  while (job->whole != NULL)
    job = job->whole;
  return job;
}

/* The index of the device that runs it. A job without a runner counts as the host's. */
static inline guint
gsched_job_get_device (const GschedJob *job)
{
  return job->runner != NULL ? job->runner->device : GSCHED_HOST;
}

static inline gboolean
gsched_jobs_share_a_gpu (const GschedJob *a, const GschedJob *b)
{
  return a->runner == b->runner && gsched_job_get_device (a) != GSCHED_HOST;
}

static inline guint32
gsched_job_count_predecessors (const GschedJob *job)
{
  return job->n_predecessors;
}

static inline GschedJob *
gsched_job_get_predecessor (const GschedJob *job, guint32 index)
{
  gsched_assert (index < gsched_job_count_predecessors (job));

  if (index < GSCHED_JOB_OWN_EDGES)
    return job->first_predecessors[index];
  return job->more_predecessors.data[index - GSCHED_JOB_OWN_EDGES];
}

static inline guint32
gsched_job_count_successors (const GschedJob *job)
{
  return job->n_successors;
}

static inline GschedEdge *
gsched_job_get_successor (GschedJob *job, guint32 index)
{
  gsched_assert (index < gsched_job_count_successors (job));

  if (index < GSCHED_JOB_OWN_EDGES)
    return &job->first_successors[index];
  return &job->more_successors.data[index - GSCHED_JOB_OWN_EDGES];
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GschedJob, gsched_job_unref)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (GschedJobs, gsched_jobs_clear)
