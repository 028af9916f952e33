/* Typed bytes that follow the work between pools.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#if !defined(GSCHED_INSIDE) && !defined(GSCHED_COMPILATION)
#error "Only <gsched.h> can be included directly."
#endif

#include <gio/gio.h>

#include "gsched-types.h"

G_BEGIN_DECLS

#define GSCHED_TYPE_BUFFER (gsched_buffer_get_type ())

GSCHED_AVAILABLE_IN_ALL
G_DECLARE_FINAL_TYPE (GschedBuffer, gsched_buffer, GSCHED, BUFFER, GObject)

/**
 * GschedReleaseFunc:
 * @user_data: the data that was given with it
 *
 * Tells the owner of wrapped memory that gsched has finished with it.
 *
 * Since: 0.2
 */
typedef void (*GschedReleaseFunc) (gpointer user_data);

GSCHED_AVAILABLE_IN_ALL
GschedBuffer *
gsched_buffer_new (GschedContext *context, const char *dtype, const gint64 *shape, gsize rank, GError **error);
GSCHED_AVAILABLE_IN_ALL
GschedBuffer *gsched_buffer_new_from_bytes (
    GschedContext *context, const char *dtype, const gint64 *shape, gsize rank, GBytes *bytes, GError **error);
GSCHED_AVAILABLE_IN_ALL
GschedBuffer *gsched_buffer_new_wrapped (GschedContext *context,
                                         const char *dtype,
                                         const gint64 *shape,
                                         gsize rank,
                                         gpointer memory,
                                         gsize size,
                                         GDestroyNotify release,
                                         gpointer user_data,
                                         GError **error);
GSCHED_AVAILABLE_IN_0_2
GschedBuffer *gsched_buffer_new_wrapped_full (GschedContext *context,
                                              const char *dtype,
                                              const gint64 *shape,
                                              gsize rank,
                                              gpointer memory,
                                              gsize size,
                                              GschedWrapFlags flags,
                                              GschedReleaseFunc release,
                                              gpointer user_data,
                                              GError **error);
GSCHED_AVAILABLE_IN_0_2
GschedBuffer *gsched_buffer_new_from_address (GschedContext *context,
                                              const char *dtype,
                                              const gint64 *shape,
                                              gsize rank,
                                              guint64 address,
                                              GschedWrapFlags flags,
                                              GschedReleaseFunc release,
                                              gpointer user_data,
                                              GError **error);
GSCHED_AVAILABLE_IN_ALL
GschedBuffer *gsched_buffer_new_from_dma_buf (
    GschedContext *context, const char *dtype, const gint64 *shape, gsize rank, int fd, gint64 offset, GError **error);
GSCHED_AVAILABLE_IN_ALL
GschedBuffer *gsched_buffer_new_from_memfd (
    GschedContext *context, const char *dtype, const gint64 *shape, gsize rank, int fd, gint64 offset, GError **error);
GSCHED_AVAILABLE_IN_ALL
GschedBuffer *gsched_buffer_new_exportable (
    GschedContext *context, const char *dtype, const gint64 *shape, gsize rank, GschedDevice *device, GError **error);
GSCHED_AVAILABLE_IN_ALL
GschedBuffer *gsched_buffer_new_from_npy (
    GschedContext *context, GFile *file, const char *dtype, GCancellable *cancellable, GError **error);
GSCHED_AVAILABLE_IN_ALL
GschedBuffer *gsched_buffer_slice (GschedBuffer *self, gint64 offset, const gint64 *shape, gsize rank, GError **error);
GSCHED_AVAILABLE_IN_ALL
GschedBuffer *
gsched_buffer_reinterpret (GschedBuffer *self, const char *dtype, const gint64 *shape, gsize rank, GError **error);
GSCHED_AVAILABLE_IN_0_2
GschedBuffer *gsched_buffer_view_rows (GschedBuffer *self,
                                       const char *dtype,
                                       const gint64 *shape,
                                       gsize rank,
                                       gint64 offset,
                                       gint64 row_stride,
                                       GError **error);
GSCHED_AVAILABLE_IN_ALL
void gsched_buffer_release (GschedBuffer *self);

GSCHED_AVAILABLE_IN_ALL
GschedContext *gsched_buffer_get_context (GschedBuffer *self);
GSCHED_AVAILABLE_IN_ALL
const char *gsched_buffer_get_dtype (GschedBuffer *self);
GSCHED_AVAILABLE_IN_ALL
const gint64 *gsched_buffer_get_shape (GschedBuffer *self, gsize *rank);
GSCHED_AVAILABLE_IN_ALL
guint64 gsched_buffer_get_size (GschedBuffer *self);
GSCHED_AVAILABLE_IN_0_2
guint64 gsched_buffer_get_row_stride (GschedBuffer *self);

GSCHED_AVAILABLE_IN_ALL
GBytes *gsched_buffer_read (GschedBuffer *self, GCancellable *cancellable, GError **error);
GSCHED_AVAILABLE_IN_ALL
void gsched_buffer_read_async (GschedBuffer *self,
                               GCancellable *cancellable,
                               GAsyncReadyCallback callback,
                               gpointer user_data);
GSCHED_AVAILABLE_IN_ALL
GBytes *gsched_buffer_read_finish (GschedBuffer *self, GAsyncResult *result, GError **error);
GSCHED_AVAILABLE_IN_ALL
GschedEvent *gsched_buffer_write (GschedBuffer *self, GBytes *bytes, GError **error);
GSCHED_AVAILABLE_IN_ALL
GschedEvent *gsched_buffer_fill (GschedBuffer *self, const GValue *value, GError **error);
GSCHED_AVAILABLE_IN_ALL
GschedEvent *gsched_buffer_copy_from (GschedBuffer *self, GschedBuffer *source, GError **error);
GSCHED_AVAILABLE_IN_ALL
GschedEvent *gsched_buffer_prefetch (GschedBuffer *self, GschedDevice *device, GError **error);
GSCHED_AVAILABLE_IN_ALL
GschedEvent *gsched_buffer_when_ready (GschedBuffer *self, GError **error);
GSCHED_AVAILABLE_IN_0_2
GschedEvent *gsched_buffer_recover (GschedBuffer *self, GError **error);
GSCHED_AVAILABLE_IN_ALL
gboolean gsched_buffer_save_npy (GschedBuffer *self, GFile *file, GCancellable *cancellable, GError **error);

GSCHED_AVAILABLE_IN_ALL
GschedMapping *gsched_buffer_map (GschedBuffer *self, GschedAccess access, GCancellable *cancellable, GError **error);
GSCHED_AVAILABLE_IN_ALL
void gsched_buffer_map_async (GschedBuffer *self,
                              GschedAccess access,
                              GCancellable *cancellable,
                              GAsyncReadyCallback callback,
                              gpointer user_data);
GSCHED_AVAILABLE_IN_ALL
GschedMapping *gsched_buffer_map_finish (GschedBuffer *self, GAsyncResult *result, GError **error);

GSCHED_AVAILABLE_IN_ALL
int gsched_buffer_export_dma_buf (GschedBuffer *self, guint64 *offset, GError **error);
GSCHED_AVAILABLE_IN_ALL
gboolean
gsched_buffer_get_import_path (GschedBuffer *self, GschedDevice *device, GschedImportPath *path, GError **error);

GSCHED_AVAILABLE_IN_ALL
GschedBuffer *
gsched_buffer_new_from_floats (GschedContext *context, const float *values, gsize n_values, GError **error);
GSCHED_AVAILABLE_IN_ALL
float *gsched_buffer_read_floats (GschedBuffer *self, gsize *n_values, GCancellable *cancellable, GError **error);
GSCHED_AVAILABLE_IN_ALL
GschedBuffer *
gsched_buffer_new_from_ints (GschedContext *context, const gint32 *values, gsize n_values, GError **error);
GSCHED_AVAILABLE_IN_ALL
gint32 *gsched_buffer_read_ints (GschedBuffer *self, gsize *n_values, GCancellable *cancellable, GError **error);

G_END_DECLS
