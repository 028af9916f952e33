/* Bytes of a buffer or a tensor that the host may touch for a while.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#if !defined(GSCHED_INSIDE) && !defined(GSCHED_COMPILATION)
#error "Only <gsched.h> can be included directly."
#endif

#include "gsched-types.h"

G_BEGIN_DECLS

#define GSCHED_TYPE_MAPPING (gsched_mapping_get_type ())

GSCHED_AVAILABLE_IN_ALL
G_DECLARE_FINAL_TYPE (GschedMapping, gsched_mapping, GSCHED, MAPPING, GObject)

GSCHED_AVAILABLE_IN_ALL
const char *gsched_mapping_get_dtype (GschedMapping *self);
GSCHED_AVAILABLE_IN_ALL
const gint64 *gsched_mapping_get_shape (GschedMapping *self, gsize *rank);
GSCHED_AVAILABLE_IN_ALL
guint64 gsched_mapping_get_size (GschedMapping *self);
GSCHED_AVAILABLE_IN_0_2
guint64 gsched_mapping_get_row_stride (GschedMapping *self);
GSCHED_AVAILABLE_IN_ALL
GschedAccess gsched_mapping_get_access (GschedMapping *self);
GSCHED_AVAILABLE_IN_ALL
gpointer gsched_mapping_get_memory (GschedMapping *self, gsize *size);
GSCHED_AVAILABLE_IN_ALL
GBytes *gsched_mapping_pin (GschedMapping *self, GError **error);
GSCHED_AVAILABLE_IN_ALL
GBytes *gsched_mapping_read (GschedMapping *self, GError **error);
GSCHED_AVAILABLE_IN_ALL
gboolean gsched_mapping_write (GschedMapping *self, gint64 offset, GBytes *bytes, GError **error);
GSCHED_AVAILABLE_IN_ALL
void gsched_mapping_unmap (GschedMapping *self);

GSCHED_AVAILABLE_IN_ALL
float *gsched_mapping_get_floats (GschedMapping *self, gsize *n_values, GError **error);
GSCHED_AVAILABLE_IN_ALL
gint32 *gsched_mapping_get_ints (GschedMapping *self, gsize *n_values, GError **error);

G_END_DECLS
