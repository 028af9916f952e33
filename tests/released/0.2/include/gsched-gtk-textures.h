/* Makes buffers of textures, and textures of buffers.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#if !defined(GSCHED_GTK_INSIDE) && !defined(GSCHED_GTK_COMPILATION)
#error "Only <gsched-gtk.h> can be included directly."
#endif

#include <gsched.h>
#include <gtk/gtk.h>

G_BEGIN_DECLS

GSCHED_AVAILABLE_IN_0_2
GschedBuffer *gsched_gtk_buffer_from_texture (GschedContext *context, GdkTexture *texture, GError **error);

GSCHED_AVAILABLE_IN_0_2
void gsched_gtk_texture_from_buffer_async (GschedBuffer *buffer,
                                           GCancellable *cancellable,
                                           GAsyncReadyCallback callback,
                                           gpointer user_data);
GSCHED_AVAILABLE_IN_0_2
GdkTexture *gsched_gtk_texture_from_buffer_finish (GAsyncResult *result, GError **error);

G_END_DECLS
