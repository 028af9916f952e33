/* An array in a graph.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#if !defined(GSCHED_INSIDE) && !defined(GSCHED_COMPILATION)
#error "Only <gsched.h> can be included directly."
#endif

#include "gsched-types.h"

G_BEGIN_DECLS

#define GSCHED_TYPE_TENSOR (gsched_tensor_get_type ())

GSCHED_AVAILABLE_IN_ALL
G_DECLARE_FINAL_TYPE (GschedTensor, gsched_tensor, GSCHED, TENSOR, GObject)

GSCHED_AVAILABLE_IN_ALL
const char *gsched_tensor_get_name (GschedTensor *self);
GSCHED_AVAILABLE_IN_ALL
const char *gsched_tensor_get_dtype (GschedTensor *self);
GSCHED_AVAILABLE_IN_ALL
char **gsched_tensor_dup_shape (GschedTensor *self);
GSCHED_AVAILABLE_IN_ALL
GschedRole gsched_tensor_get_role (GschedTensor *self);
GSCHED_AVAILABLE_IN_ALL
GschedGraph *gsched_tensor_get_graph (GschedTensor *self);
GSCHED_AVAILABLE_IN_ALL
GschedTensor *gsched_tensor_get_base (GschedTensor *self);
GSCHED_AVAILABLE_IN_ALL
gboolean gsched_tensor_start_as_zeros (GschedTensor *self, GError **error);

G_END_DECLS
