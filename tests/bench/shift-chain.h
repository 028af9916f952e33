/* A chain of image kernels on rgba16f texels. Each moves the picture one texel to the left, and adds one to it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include <gsched.h>

#define SHIFT_CHAIN_LENGTH 20
#define N_CHANNELS 4

typedef struct
{
  guint32 width;
  guint32 height;
} Frame;

/* Its input "source" and its output "target" have the shape [h, w, 4]. */
GschedGraph *shift_chain_new (void);
void shift_chain_draw (Frame frame, guint16 *values);
/* Ends the program unless @values are what the chain makes of the drawing. */
void shift_chain_check (Frame frame, const guint16 *values, const char *maker);
