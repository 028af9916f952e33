/* A picture is the samples of a PNG or JPEG file, between the file and a tensor. Its maker owns it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include <gio/gio.h>

typedef struct
{
  guint height;
  guint width;
  guint n_channels; /* grey, RGB or RGBA */
  gboolean is_deep; /* a sample is a guint16 and not a byte */
  GBytes *samples;  /* with no gaps between rows */
} Picture;

static inline void
picture_clear (Picture *picture)
{
  g_clear_pointer (&picture->samples, g_bytes_unref);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Picture, picture_clear)

/* Gives RGBA, turned upright. It is deep only if the file is and @may_be_deep. */
gboolean picture_read (Picture *picture, GFile *file, gboolean may_be_deep, GError **error);
/* @format is "png" or "jpeg", which takes no deep picture and no grey one. */
gboolean picture_write (const Picture *picture, GFile *file, const char *format, GError **error);
