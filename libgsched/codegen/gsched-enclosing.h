/* Two passes that find, by their structure alone, groups of values that one kernel can compute although they use an
 * element several times. Each group is replaced by one ROWS or ATTENTION, which fusion then treats as it does a
 * product.
 *
 * All lengths of the IR are numbers, and it has not failed. Values get new indices, and unneeded ones may be dropped.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "codegen/gsched-target.h"
#include "ir/gsched-ir.h"

/* gsched-enclose-rows.c */

/* Finds reductions of the same rows with the maps between and after them, such as a normalisation or a softmax. */
void gsched_enclose_rows (GschedIr *ir, const GschedTarget *target);

/* gsched-enclose-attention.c */

/* Finds a product, any maps of it, a softmax along its columns, and a product of that. It comes before the other pass,
 * which would take the softmax. */
void gsched_enclose_attention (GschedIr *ir, const GschedTarget *target);

/* A workgroup of an attention takes this many keys, features or columns at a time. */
#define GSCHED_ATTENTION_STEP 64
/* It has as many teams of invocations, and each of those has one or more queries. */
#define GSCHED_ATTENTION_TEAMS 16

/* The shared memory of such a workgroup, as shaders/attention-*.glsl lay it out. With matrices it takes less. */
guint64 gsched_attention_count_shared_bytes (guint n_queries, gint64 n_features, gboolean has_matrices);
