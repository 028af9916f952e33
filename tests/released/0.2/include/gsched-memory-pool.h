/* Memory of one kind on one device.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#if !defined(GSCHED_INSIDE) && !defined(GSCHED_COMPILATION)
#error "Only <gsched.h> can be included directly."
#endif

#include "gsched-types.h"

G_BEGIN_DECLS

#define GSCHED_TYPE_MEMORY_POOL (gsched_memory_pool_get_type ())

GSCHED_AVAILABLE_IN_ALL
G_DECLARE_FINAL_TYPE (GschedMemoryPool, gsched_memory_pool, GSCHED, MEMORY_POOL, GObject)

GSCHED_AVAILABLE_IN_ALL
GschedMemoryKind gsched_memory_pool_get_kind (GschedMemoryPool *self);
GSCHED_AVAILABLE_IN_ALL
guint64 gsched_memory_pool_get_budget (GschedMemoryPool *self);
GSCHED_AVAILABLE_IN_ALL
void gsched_memory_pool_set_budget (GschedMemoryPool *self, guint64 budget);
GSCHED_AVAILABLE_IN_ALL
guint64 gsched_memory_pool_get_used (GschedMemoryPool *self);
GSCHED_AVAILABLE_IN_ALL
guint64 gsched_memory_pool_get_reserved (GschedMemoryPool *self);
GSCHED_AVAILABLE_IN_ALL
guint64 gsched_memory_pool_get_peak (GschedMemoryPool *self);
GSCHED_AVAILABLE_IN_ALL
void gsched_memory_pool_trim (GschedMemoryPool *self);

G_END_DECLS
