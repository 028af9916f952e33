/* An operator plan is a graph of one operator, compiled for arguments of certain types. A scheduler caches them.
 *
 * Most are only resolved into a program. Its nodes are then queued one by one, as if the user had launched them, so
 * each goes to the device where its data is. One with a loop of its own, such as a recurrent layer's, is planned in
 * full, and runs as any plan does.
 *
 * One thread uses a plan at a time.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "compile/gsched-compilation.h"
#include "eager/gsched-prepared-kernel.h"
#include "run/memory/gsched-storage.h"

/* Bytes of a storage, seen as an array. */
typedef struct
{
  const GschedArrayType *type; /* NULL for an optional argument that is left out */
  GschedExtent extent;
} GschedTypedExtent;

/* All that decides a plan. It borrows its members. */
typedef struct
{
  const char *op;
  const GschedTypedExtent *args;
  gsize n_args;
  const char *const *attributes; /* such as "strides=2,2"; may be NULL */
  const char *device;            /* may be NULL */
} GschedOperatorRequest;

typedef struct
{
  GschedCompilation *compilation; /* its ports are the arguments that are given, the results, and then constants */

  /* Unless the compilation has a replayer. */
  GschedPreparedKernel **kernels; /* by node; NULL for a copy or a fill */
  GschedStorage **constants;      /* by port */
} GschedOperatorPlan;

/* The operators that one scheduler has compiled, for any thread. All zeros is an empty one. */
typedef struct
{
  GschedLock lock;
  GHashTable *plans; /* by operator, types of arguments, attributes and device; NULL before the first */
} GschedOperatorCache;

void gsched_operator_cache_clear (GschedOperatorCache *cache);

/* Takes the plan for such a call out of the cache, or compiles one. So another thread with the same call gets its own.
 * @key is set for gsched_operator_cache_put(), also after a failure. */
GschedOperatorPlan *gsched_operator_cache_take (
    GschedOperatorCache *cache, const GschedOperatorRequest *call, GschedEngine *engine, char **key, GError **error);
/* Takes over @key and @plan. */
void gsched_operator_cache_put (GschedOperatorCache *cache, char *key, GschedOperatorPlan *plan);
