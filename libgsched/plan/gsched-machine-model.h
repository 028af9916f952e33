/* The planner's description of a machine: its devices, their pools and queues, and the links between them. It is
 * plain numbers, taken from the real devices or from a machine file.
 *
 * A pool is one kind of memory. The host has one. Every other device has its own pool, where its nodes work, and a
 * staging pool, which is host memory that the device can copy from and to:
 *
 *   device    0 (the host)    1    2    ...
 *   own       0               1    3
 *   staging                   2    4
 *
 * Each device has a queue of each GschedQueueKind. Sets of devices and of pools are bit masks.
 *
 * A model is reference counted and has no lock. Its maker fills it in before sharing it, and whoever wants to change
 * a shared one changes a copy.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "base/gsched-limits.h"

/* Sets of devices fit 32 bits, and sets of pools 64. */
#define GSCHED_MAX_DEVICES 32
#define GSCHED_MAX_POOLS (2 * GSCHED_MAX_DEVICES - 1)
/* Device 0 and pool 0 are the host's. Every model has them, since data can always rest there. */
#define GSCHED_HOST 0

#define GSCHED_BIT(index) ((guint64) 1 << (index))
#define GSCHED_LOWEST_BIT(set) ((guint) __builtin_ctzll (set))

/* How bytes reach a device's own pool. */
typedef enum
{
  GSCHED_SHARING_LINKED, /* by one copy from any pool; copies overlap each other */
  GSCHED_SHARING_STAGED, /* from its staging pool, one copy at a time in each direction */
  GSCHED_SHARING_SHARED, /* the host reads and writes the pool itself */
} GschedSharing;

/* One device. It has no pointers and no padding: the plan cache compares these as bytes. */
typedef struct
{
  GschedDeviceKind kind;
  GschedSharing sharing;
  gboolean usable;         /* it may run nodes */
  gboolean software;       /* a GPU that runs on the host's cores, such as lavapipe */
  guint64 memory_bytes;    /* the budget of its own pool */
  guint64 coherence_bytes; /* the host and the device must not write within one such block of mapped memory at once */
  /* Places start at a multiple of this too. It is 0 in a machine file, whose plans follow only its limits. */
  guint64 placing_alignment;
  GschedLimits limits;
  double launch_us;    /* for each node */
  double barrier_us;   /* between a node and one that depends on it */
  double submit_us;    /* for work that waits for another queue */
  double bytes_per_us; /* how fast a node goes through its arguments; 0 is no limit */
} GschedDeviceModel;

/* The speed of copies from one device to another. */
typedef struct
{
  double latency_us;
  double bytes_per_us; /* 0 is no limit */
} GschedLink;

typedef struct
{
  guint n_devices;
  char *ids[GSCHED_MAX_DEVICES];
  char *names[GSCHED_MAX_DEVICES];
  GschedDeviceModel devices[GSCHED_MAX_DEVICES];
  GschedLink links[GSCHED_MAX_DEVICES][GSCHED_MAX_DEVICES]; /* by sender and receiver */
} GschedMachineModel;

/* A model with only the host, which is called "cpu" and is not usable. */
GschedMachineModel *gsched_machine_model_new (void);
GschedMachineModel *gsched_machine_model_copy (const GschedMachineModel *model);
GschedMachineModel *gsched_machine_model_ref (GschedMachineModel *model);
void gsched_machine_model_unref (GschedMachineModel *model);
/* Adds a usable device with no limit and no overhead. There must be room for it. */
GschedDeviceModel *gsched_machine_model_add (GschedMachineModel *model, const char *id, GschedDeviceKind kind);
/* The set of usable devices that @id names, where "gpu" names every GPU. None is an error. */
guint32 gsched_machine_model_select (const GschedMachineModel *model, const char *id, GError **error);

static inline guint
gsched_own_pool (guint device)
{
  return device == GSCHED_HOST ? GSCHED_HOST : 2 * device - 1;
}

static inline guint
gsched_staging_pool (guint device)
{
  return 2 * device;
}

static inline guint
gsched_pool_device (guint pool)
{
  return (pool + 1) / 2;
}

/* Whether it is a device's own pool. The host's pool and the staging pools are not. */
static inline gboolean
gsched_pool_is_own (guint pool)
{
  return pool % 2 == 1;
}

/* The number of a device's queue among all of the machine's. */
static inline guint
gsched_queue (guint device, GschedQueueKind kind)
{
  return device * GSCHED_N_QUEUE_KINDS + kind;
}

static inline guint
gsched_queue_device (guint queue)
{
  return queue / GSCHED_N_QUEUE_KINDS;
}

static inline GschedQueueKind
gsched_queue_kind (guint queue)
{
  return queue % GSCHED_N_QUEUE_KINDS;
}

/* Whether a queue orders its steps by barriers between layers, as a GPU's does. On the CPU each step waits for its
 * own predecessors. */
static inline gboolean
gsched_machine_model_is_layered (const GschedMachineModel *model, guint queue)
{
  return model->devices[gsched_queue_device (queue)].kind == GSCHED_DEVICE_KIND_GPU;
}

/* What every offset and size in the pool's arenas is a multiple of. */
guint64 gsched_machine_model_alignment (const GschedMachineModel *model, guint pool);
/* The device's @coherence_bytes if the host maps the pool, and otherwise 1. */
guint64 gsched_machine_model_coherence_bytes (const GschedMachineModel *model, guint pool);
/* The bytes that a plan may use in the pool. A staging pool has the host's budget. */
guint64 gsched_machine_model_budget (const GschedMachineModel *model, guint pool);
guint64 gsched_machine_model_max_allocation (const GschedMachineModel *model, guint pool);
/* Whether the CPU can read and write the pool directly. */
gboolean gsched_machine_model_host_reaches (const GschedMachineModel *model, guint pool);

/* One copy on the route between two pools. From one staged GPU to another there are three: down to the first's
 * staging pool, across to the second's, and up. */
typedef struct
{
  guint source; /* the pool that it reads: the route's first, or one on the way */
  guint queue;
} GschedHop;

/* The copy that ends in @to. Asking again for the route to its source gives the one before it. */
GschedHop gsched_machine_model_last_hop (const GschedMachineModel *model, guint from, guint to);
guint gsched_machine_model_count_hops (const GschedMachineModel *model, guint from, guint to);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GschedMachineModel, gsched_machine_model_unref)
