/* What the code generator knows of the devices that its kernels are for. It owns nothing.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "base/gsched-limits.h"
#include "ir/gsched-ir.h"
#include "kernel/gsched-choices.h"

/* Drivers that push descriptors take at least 32 at once. */
#define GSCHED_MAX_KERNEL_ARGUMENTS 28

/* The invocations in a usual workgroup. Vulkan promises only half as many. */
#define GSCHED_USUAL_WORKGROUP 256

typedef struct _GschedCutTrial GschedCutTrial;

typedef struct
{
  gboolean has_gpu;           /* a real one, which wants many workgroups */
  gboolean has_software_gpu;  /* lavapipe, which ends an invocation's loops after 65,535 iterations in all */
  GschedLimits limits;        /* what all of those GPUs have */
  gboolean has_few_registers; /* the best of them: see gsched_gpu_has_few_registers() */
  guint n_workers;            /* of the CPU */
  guint max_arguments;        /* of one kernel */
  gboolean fuses;             /* different operators may share a kernel */
  gboolean may_use_half;      /* f32 operators on a GPU may store and multiply in f16 */

  GschedChoices *choices; /* of the best of those GPUs; NULL if there is none, or the machine is only described */
  GschedCutTrial *trial;  /* NULL but while tuning: see gsched-product-cuts.h */
} GschedTarget;

static inline gboolean
gsched_target_has_any_gpu (const GschedTarget *target)
{
  return target->has_gpu || target->has_software_gpu;
}

/* Whether the work of an operator, which may be NULL, is shaped for a GPU. */
static inline gboolean
gsched_target_may_use_gpu (const GschedTarget *target, const GschedIrOrigin *origin)
{
  if (origin != NULL && g_strcmp0 (origin->device, "cpu") == 0)
    return FALSE;
  return gsched_target_has_any_gpu (target);
}

/* Whether work of both operators, of which each may be NULL, may be in one kernel. */
static inline gboolean
gsched_may_share_a_kernel (const GschedTarget *target, const GschedIrOrigin *a, const GschedIrOrigin *b)
{
  if (a == b || a == NULL || b == NULL)
    return TRUE;
  return target->fuses && !a->stays_apart && !b->stays_apart && g_strcmp0 (a->device, b->device) == 0;
}

/* The largest workgroup that its kernels may have, up to the usual one. */
static inline guint
gsched_target_get_workgroup (const GschedTarget *target)
{
  guint64 most = MIN (target->limits.max_invocations, target->limits.max_workgroup_size[0]);

  return most >= GSCHED_USUAL_WORKGROUP ? GSCHED_USUAL_WORKGROUP : GSCHED_USUAL_WORKGROUP / 2;
}

/* Vulkan does not tell how many registers an invocation has. NVIDIA and AMD have 256, and subgroups of 32 or more.
 * Narrower ones go with 128 at most (Intel) or 64 (Mali, Raspberry Pi). A size of 1 stands for one that is not known.
 */
static inline gboolean
gsched_gpu_has_few_registers (const GschedLimits *limits)
{
  return limits->min_subgroup_size > 1 && limits->min_subgroup_size < 32;
}

/* Those among which the GPU shares out workgroups. One that does not tell is taken to have as many as an H100. */
static inline gint64
gsched_target_count_cores (const GschedTarget *target)
{
  const gint64 usual = 132;

  return target->limits.n_cores != 0 ? (gint64) target->limits.n_cores : usual;
}
