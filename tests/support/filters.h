/* Short ways to make filters and their pictures.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "support/harness.h"

/* A colour for save_shader(). */
#define GAIN "imageLoad (photo, p) * gain"

/* The shader stores the GLSL @colour at p, and that may use photo and gain. The file is kept. */
GFile *save_shader (const char *name, const char *colour);
/* A filter that multiplies each channel by its parameter. It is kept. */
GschedFilter *load_gain (double gain);
void set_parameter (GschedFilter *filter, const char *name, double value);
/* Iterates the main context until the preview is up to date. */
void await_preview (GschedFilter *filter);
/* Iterates it until the export has ended. The result is not kept. */
GschedBuffer *export_picture (GschedFilter *filter, GCancellable *cancellable, GError **error);

/* A square of RGBA with every byte at @level. It is kept. */
GschedBuffer *make_grey (gint64 side, guint8 level);
/* The level of all the picture's bytes, which must agree; or -1 if it cannot be read. */
int try_read_level (GschedBuffer *picture, GError **error);
int read_level (GschedBuffer *picture);
