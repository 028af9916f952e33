/* The one unit of synchronisation: work that starts when its predecessors have ended, and ends once, well or not.
 *
 * A job is built, given its predecessors and accesses, and then released. It keeps itself alive until it has ended.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "run/gsched-engine.h"

typedef struct _GschedReplica GschedReplica;
typedef struct _GschedStream GschedStream;
typedef GSCHED_VECTOR (GschedJob *) GschedJobs;

typedef enum
{
  GSCHED_EDGE_ORDER,
  GSCHED_EDGE_DATA, /* the later job fails if the earlier one does */
} GschedEdgeKind;

typedef enum
{
  GSCHED_USE_REPLACES = 1 << 0,    /* clears the marks of earlier failures */
  GSCHED_USE_UNCHECKED = 1 << 1,   /* reads past such marks */
  GSCHED_USE_CARRIES = 1 << 2,     /* takes over the marks under the job's first access */
  GSCHED_USE_ESTABLISHES = 1 << 3, /* gives the replica its first contents, so a failure breaks it */
  GSCHED_USE_OWN = 1 << 4,         /* the bytes are the job's own, so even withdrawn work marks them */
  GSCHED_USE_ANNOUNCED = 1 << 5,   /* counts among the pending writes of a buffer */
} GschedUseFlags;

/* A job's access to a replica. */
typedef struct
{
  GschedReplica *replica;
  guint64 offset;
  guint64 size;
  GschedAccess access;
  GschedUseFlags flags;
} GschedResourceUse;

typedef enum
{
  GSCHED_CONTROL_FRESH,
  GSCHED_CONTROL_STARTED,
  GSCHED_CONTROL_WITHDRAWN
} GschedControlState;

/* Cancels the jobs that share it. */
typedef struct
{
  atomic_int state;
  atomic_bool cancelled;
} GschedControl;

typedef enum
{
  GSCHED_PREPARE_DONE,
  GSCHED_PREPARE_FAILED,
  GSCHED_PREPARE_SLOW
} GschedPrepareResult;

/* Each may be NULL, and may run on any thread. A job on a unit has either @describe or @prepare. */
typedef struct
{
  /* On a GPU's helper thread, makes what @describe will need. It may take long, and may change the job's cost. */
  gboolean (*equip) (GschedJob *job, GError **error);
  /* Gives the job's one command, with a region for each of its touches. A GPU takes many such jobs in one submission.
   */
  void (*describe) (GschedJob *job, GschedCommand *command);
  /* Fills in a submission of its own. With @in_haste it may decline, and is then asked again on a helper thread. */
  GschedPrepareResult (*prepare) (GschedJob *job, GschedSubmission *submission, gboolean in_haste, GError **error);
  /* Some of its commands have ended on the CPU. */
  void (*advanced) (GschedJob *job, guint32 n_commands);
  /* It succeeded, and held its queue about this long. */
  void (*measured) (GschedJob *job, double elapsed_us);
  /* It is submitted to a GPU, which gave this fence for it. */
  void (*fenced) (GschedJob *job, int sync_file);
  /* It is ending; nobody can see that yet. */
  void (*ended) (GschedJob *job, const GError *error);
  /* It waits for nothing but its predecessors, once it is built. */
  gboolean only_joins;
  gboolean is_copy;
} GschedJobClass;

typedef enum
{
  GSCHED_JOB_WAITING,
  GSCHED_JOB_ISSUED, /* it has a point on a GPU's timeline */
  GSCHED_JOB_ENDED,
  GSCHED_JOB_SETTLED, /* and its notice is posted */
} GschedJobState;

typedef struct
{
  GschedJob *job;
  guint16 kind;        /* a GschedEdgeKind */
  guint16 is_released; /* the later job waits on the GPU instead */
} GschedEdge;

/* Where a job stands among the work of one GPU. */
typedef struct
{
  guint64 points[GSCHED_N_QUEUE_KINDS];
  guint64 turn; /* among the commands of its queue */
} GschedPosition;

struct _GschedJob
{
  const GschedJobClass *klass;
  GschedEngine *engine;
  GschedDeviceState *unit; /* NULL if it only waits */
  GschedQueueKind queue;
  GschedAtomicPriority priority; /* low until its batch or a successor raises it */
  GschedStream *stream;          /* may be NULL; must last until it ends */
  guint32 stream_index;          /* among those of its owner */
  float cost_us;
  GschedControl *control; /* must last until it ends */
  GschedResourceUse *touches;
  guint32 n_uses;
  guint32 n_bracketed;   /* the touches whose access to a dma-buf has begun */
  gboolean meets_fences; /* it touches a dma-buf, or is to give a fence */
  GschedTask task;
  gboolean has_marked; /* it failed, and left its marks before it could end */
  atomic_uint references;
  atomic_uint pending;    /* predecessors and holds */
  atomic_bool is_claimed; /* someone is ending it */
  atomic_bool is_awaited;
  atomic_bool has_started; /* on a worker; only for a job with @describe */
  _Atomic GschedJobState state;
  _Atomic (GError *) error; /* the first cause of its failure */

  GschedLock lock;      /* guards the rest, and changes of @state */
  GschedPosition after; /* what it must follow on its GPU; once issued, that includes itself */
  GschedEdge first_successor;
  GSCHED_VECTOR (GschedEdge) more_successors;
  GschedNotice *notice;
  /* Those that had not ended when it followed them, until it ends. Its builder adds to them without the lock. */
  GschedJob *first_predecessor;
  GschedJobs more_predecessors;
};

static inline guint32
gsched_job_count_predecessors (const GschedJob *job)
{
  return job->first_predecessor != NULL ? 1 + job->more_predecessors.len : 0;
}

static inline GschedJob *
gsched_job_get_predecessor (const GschedJob *job, guint32 index)
{
  return index == 0 ? job->first_predecessor : job->more_predecessors.data[index - 1];
}

/* Appends a reference to each of them. */
void gsched_job_list_predecessors (GschedJob *job, GschedJobs *jobs);
/* Returns whether the job's priority was lower. */
gboolean gsched_job_raise (GschedJob *job, GschedPriority priority);
/* Raises the priority of a job and of all that it waits for. Under the order lock. */
void gsched_job_promote (GschedJob *job, GschedPriority priority);

/* @size is that of a struct that starts with a job. It has one hold, and room for @max_uses. */
gpointer gsched_job_new (GschedEngine *engine, const GschedJobClass *klass, gsize size, guint32 max_uses);
/* A job that does nothing, and ends when its predecessors have. */
GschedJob *gsched_job_new_join (GschedEngine *engine);
/* The same, for a hold that is released at some later time. */
GschedJob *gsched_job_new_latch (GschedEngine *engine);
GschedJob *gsched_job_ref (GschedJob *job);
void gsched_job_unref (GschedJob *job);

/* These three are for a job that is still held. The last also needs the order lock, and follows earlier conflicts. */
void gsched_job_hold (GschedJob *job);
void gsched_job_depend_on (GschedJob *job, GschedJob *earlier, GschedEdgeKind kind);
void gsched_job_add_use (GschedJob *job, GschedResourceUse touch);

/* Drops a hold, failing the job if there is an @error. No lock may be held. */
void gsched_job_release (GschedJob *job, const GError *error);
/* Fails a job that has no unit and no touches at once, whatever it waits for, unless it has ended. */
void gsched_job_abandon (GschedJob *job, const GError *error);
/* Posts @notice when the job has ended. One for each job. */
void gsched_job_set_notice (GschedJob *job, GschedNotice *notice);

static inline gboolean
gsched_job_has_ended (GschedJob *job)
{
  return atomic_load (&job->state) >= GSCHED_JOB_ENDED;
}

/* Blocks until the job has ended, and gives its error. On the context's thread it runs the main queue meanwhile, unless
 * @quietly. A negative @timeout_us is none. */
gboolean
gsched_job_wait (GschedJob *job, gint64 timeout_us, gboolean quietly, GCancellable *cancellable, GError **error);

/* Fails on the context's thread if the job waits for a callback that is running there. */
gboolean gsched_job_check_not_own_work (GschedJob *job, GError **error);
/* Whether @earlier has not ended, and its failure would be @job's. */
gboolean gsched_job_feeds (GschedJob *earlier, const GschedJob *job);
/* Whether @target is @job, or waits for it. */
gboolean gsched_job_leads_to (GschedJob *job, const GschedJob *target);

/* The rest is for the feeder. */

/* Checks for cancellation and for marks under what the job reads. On FALSE the job has its error. */
gboolean gsched_job_begin (GschedJob *job);
void gsched_job_set_error (GschedJob *job, const GError *error);
/* Tells those who follow a doomed job, which cannot end yet, that it will fail. */
void gsched_job_warn (GschedJob *job);
/* Lets successors on the same GPU go ahead. */
void gsched_job_issue (GschedJob *job, guint64 point, guint64 turn);
void gsched_job_end (GschedJob *job, const GError *error);
gboolean gsched_job_is_cancelled (GschedJob *job);
void gsched_job_hazards_clear (gpointer hazards);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GschedJob, gsched_job_unref)
