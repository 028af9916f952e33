/* Hands a picture to GTK in a dma-buf, so that it need not leave the GPU. Call these on GTK's thread.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include <gsched.h>
#include <gtk/gtk.h>

/* Whether it is worth trying: GTK and a GPU are there, and no earlier try with the buffer's context has failed. */
gboolean gsched_gtk_dma_buf_is_possible (GschedBuffer *picture);

/* @picture is u8 RGBA. The result is NULL if it cannot be done, for whatever reason. */
void gsched_gtk_dma_buf_texture_new_async (GschedBuffer *picture,
                                           GCancellable *cancellable,
                                           GAsyncReadyCallback callback,
                                           gpointer user_data);
GdkTexture *gsched_gtk_dma_buf_texture_new_finish (GAsyncResult *result);
