/* A node of a graph.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#if !defined(GSCHED_INSIDE) && !defined(GSCHED_COMPILATION)
#error "Only <gsched.h> can be included directly."
#endif

#include "gsched-sampler.h"

G_BEGIN_DECLS

#define GSCHED_TYPE_OPERATION (gsched_operation_get_type ())

GSCHED_AVAILABLE_IN_ALL
G_DECLARE_FINAL_TYPE (GschedOperation, gsched_operation, GSCHED, OPERATION, GObject)

GSCHED_AVAILABLE_IN_ALL
const char *gsched_operation_get_name (GschedOperation *self);
GSCHED_AVAILABLE_IN_0_2
GschedOperation *gsched_operation_get_parent (GschedOperation *self);
GSCHED_AVAILABLE_IN_ALL
GPtrArray *gsched_operation_list_results (GschedOperation *self);
GSCHED_AVAILABLE_IN_ALL
gboolean gsched_operation_set_size (GschedOperation *self, const char *const *size, GError **error);
GSCHED_AVAILABLE_IN_0_2
gboolean gsched_operation_set_size_from (GschedOperation *self, GschedTensor *count, GError **error);
GSCHED_AVAILABLE_IN_ALL
gboolean gsched_operation_set_param (GschedOperation *self, const char *name, const GValue *value, GError **error);
GSCHED_AVAILABLE_IN_ALL
gboolean gsched_operation_set_constant (GschedOperation *self, const char *name, const GValue *value, GError **error);
GSCHED_AVAILABLE_IN_0_2
gboolean gsched_operation_set_sampler (GschedOperation *self, const char *name, GschedSampler *sampler, GError **error);
GSCHED_AVAILABLE_IN_ALL
gboolean gsched_operation_set_device (GschedOperation *self, const char *device, GError **error);
GSCHED_AVAILABLE_IN_ALL
gboolean gsched_operation_set_cost (GschedOperation *self, const char *device, double cost_us, GError **error);
GSCHED_AVAILABLE_IN_ALL
gboolean gsched_operation_add_after (GschedOperation *self, GschedOperation *earlier, GError **error);

G_END_DECLS
