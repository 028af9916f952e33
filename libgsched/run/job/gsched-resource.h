/* A resource is a run of bytes as jobs see it: where it lies, which jobs last used each range, and which ranges hold
 * the results of failed work. A use is one job's access to one range of it.
 *
 * A resource is the first member of a replica (memory/gsched-replica.h), which gives it its memory. Each job holds a
 * reference to the resources that it uses, so memory is freed only after its last use.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "base/gsched-hazards.h"
#include "run/job/gsched-failed-ranges.h"
#include "run/job/gsched-pending-writes.h"
#include "run/job/gsched-shared-memory.h"

/* An eager kernel takes a cache miss for each line that it reads of this, so what it needs lies together. */
typedef struct
{
  /* These are seldom used, and keep the others away from the count of references, which all threads write. */
  GschedLock lock; /* guards the next */
  GschedFailedRanges failed_ranges;

  /* Set before the first use. */
  GDestroyNotify clear;                /* of the struct that it starts */
  _Atomic (GError *) *device_failure;  /* of the device whose memory it is */
  GschedPendingWrites *pending_writes; /* may be NULL */
  GschedSharedMemory *shared;          /* NULL for memory that only gsched uses */
  const GschedImageType *image;        /* NULL for linear bytes. The ranges of an image count the bytes of its tensor */
  guint64 memory_bytes;                /* that it takes; more than its ranges count, if it is an image */
  guint32 coherence_bytes;             /* two writes within one such unit conflict, even if they do not overlap */

  atomic_bool was_updated; /* a job that announced a write to it has begun */
  atomic_bool has_failed_ranges;
  _Atomic (GError *) breakage; /* why it never got its memory or its first contents; set once */

  /* Set before any job that uses it begins, unless it is broken. */
  GschedBlock *block;
  guint64 offset;

  GschedHazards hazards; /* under the order lock */
} GschedResource;

/* How a use treats failed ranges. By default, reading one fails the job. */
typedef enum
{
  GSCHED_USE_REPLACES = 1 << 0,     /* writes every byte, so earlier failures no longer matter */
  GSCHED_USE_UNCHECKED = 1 << 1,    /* reads past failed ranges */
  GSCHED_USE_CARRIES = 1 << 2,      /* is the target of a copy, and gets the failed ranges of the job's first use */
  GSCHED_USE_ESTABLISHES = 1 << 3,  /* gives the resource its first contents, so a failure breaks it */
  GSCHED_USE_OWN = 1 << 4,          /* writes bytes that were made for this work, so even withdrawn work fails them */
  GSCHED_USE_ANNOUNCED = 1 << 5,    /* counts among the resource's pending writes */
  GSCHED_USE_FRESH = 1 << 6,        /* the earlier contents are gone, even if the job never starts */
  GSCHED_USE_RECOVERS = 1 << 7,     /* clears failed ranges if all are intact, and else fails; it writes nothing */
  GSCHED_USE_STARTS_IMAGE = 1 << 8, /* is the first command on an image */
  GSCHED_USE_STRIDED = 1 << 9,      /* only some rows of its range are meant: see gsched-strided-use.h */
} GschedUseFlags;

typedef struct
{
  GschedResource *resource; /* may be NULL where @size is 0 */
  guint64 offset;
  guint64 size;
  GschedAccess access;
  GschedUseFlags flags;
} GschedResourceUse;

static inline GschedResource *
gsched_resource_ref (GschedResource *resource)
{
  return gsched_refcounted_ref (resource);
}

/* Not under the order lock, if it may be the last. */
static inline void
gsched_resource_unref (GschedResource *resource)
{
  gsched_refcounted_unref (resource, resource->clear);
}

/* Frees all but the hazards, which hold jobs. */
void gsched_resource_clear (GschedResource *resource);

/* Why none of its bytes can be used, or NULL. */
static inline const GError *
gsched_resource_get_defect (const GschedResource *resource)
{
  const GError *breakage = resource->breakage;

  return breakage != NULL ? breakage : *resource->device_failure;
}

/* The block through which the device with that index reaches it. */
static inline GschedBlock *
gsched_resource_get_block (const GschedResource *resource, guint device)
{
  /* Only GPUs have views, so the host spares itself their cache line. */
  if (G_UNLIKELY (resource->shared != NULL) && device != GSCHED_HOST && resource->shared->views[device] != NULL)
    return resource->shared->views[device];
  return resource->block;
}

/* The bytes of a use, as the device with that index binds them. */
static inline GschedRegion
gsched_use_get_region (const GschedResourceUse *use, guint device)
{
  if (use->size == 0)
    return (GschedRegion){ .access = use->access };

  /* A command uses all of an image. */
  if (G_UNLIKELY (use->resource->image != NULL))
    return (GschedRegion){
      .block = use->resource->block,
      .offset = use->resource->offset,
      .size = use->resource->memory_bytes,
      .access = use->access,
      .is_fresh = (use->flags & GSCHED_USE_STARTS_IMAGE) != 0,
      .image = use->resource->image,
    };

  return (GschedRegion){
    .block = gsched_resource_get_block (use->resource, device),
    .offset = use->resource->offset + use->offset,
    .size = use->size,
    .access = use->access,
  };
}

/* Fails if the resource has a defect, or if the use reads a failed range. */
gboolean gsched_use_check (const GschedResourceUse *use, GError **error);
/* Whether it meets failed ranges, and all of them are intact. */
gboolean gsched_use_has_only_intact_failures (const GschedResourceUse *use);
/* For a job that is about to run: clears or carries failed ranges, as the flags say. @source is the job's first use. */
void gsched_use_begin (const GschedResourceUse *use, const GschedResourceUse *source);
/* Records that the bytes of a use were not written as they should be. If they are @is_intact, they were not touched. */
void gsched_use_mark_failed (const GschedResourceUse *use, const GError *error, gboolean is_intact);
