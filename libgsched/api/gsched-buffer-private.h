/* A buffer is a range of a storage (run/memory/gsched-storage.h), seen as an array of one type. Its slices are other
 * buffers on the same storage. Any thread may use it, also while another releases it, so the storage is reached only
 * through gsched_buffer_get_extent().
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "api/gsched-buffer.h"
#include "base/gsched-array.h"
#include "base/gsched-value.h"
#include "run/memory/gsched-host-access.h"

struct _GschedBuffer
{
  GObject parent_instance;
  GschedContext *context; /* NULL if g_object_new() made the buffer */
  GschedArrayType type;
  guint64 offset;    /* in the storage, in bytes */
  guint64 row_bytes; /* these two are as in its extent */
  guint64 row_stride;

  GschedLock lock;               /* guards the rest */
  GschedStorage *storage;        /* NULL once released */
  GschedWritesListener listener; /* for ::ready */
};

/* Takes over the reference to @storage. */
GschedBuffer *
gsched_buffer_new_take (GschedContext *context, const GschedArrayType *type, GschedStorage *storage, guint64 offset);
/* Fills @extent with a new reference; it may be strided. @self may be NULL, or any object. A NULL @context stands for
 * any. */
gboolean gsched_buffer_get_extent (GschedBuffer *self, GschedContext *context, GschedExtent *extent, GError **error);
/* Fails if the buffer is strided, and so cannot be @done, such as "sliced". */
gboolean gsched_buffer_check_packed (const GschedBuffer *self, const char *done, GError **error);
/* Waits for a buffer of a few elements, and adds them to @value. */
gboolean gsched_buffer_read_value (GschedBuffer *self, GschedValue *value, GCancellable *cancellable, GError **error);
