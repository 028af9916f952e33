/* A chain of stencils for the tests of tiles. Its result shows a wrong neighbour, and a wrong origin.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include <stdatomic.h>

#include "support/words.h"

#define TABLE_LENGTH 16
#define ORIGINS "d0=d_origin h0=h_origin w0=w_origin"
#define NO_ORIGINS "d0=0 h0=0 w0=0"

/* The C kernel fails in the tile whose h0 this is. */
extern atomic_int failing_origin;

/* Makes the_graph x → t → y, which needs an overlap of 2. The two nodes take those words, as launch() does. */
void build_chain (const char *first, const char *second);
/* One more node, whose result has that many @rows. */
void add_stencil (const char *from, const char *to, const char *rows, const char *more);

/* @tiles is as in "h=8 w=0", and may be empty. */
GschedPlanOptions *tile_options (GschedBuffer *x, const char *tiles, guint overlap, guint step);
GschedPlan *compile_chain (GschedBuffer *x, const char *tiles, guint overlap, guint step);
/* What the chain gives in one piece. */
GschedBuffer *untiled (GschedBuffer *x);

/* Of u32, and different in each call. */
GschedBuffer *random_words (const gint64 *shape, gsize rank);
void assert_same (GschedBuffer *a, GschedBuffer *b);
