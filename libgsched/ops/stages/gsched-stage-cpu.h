/* What the files that run stages on the CPU share.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "ops/stages/gsched-stage.h"

/* Enough to hide the cost of interpreting an instruction, and few enough that a formula's values stay in the first
 * cache. */
#define GSCHED_BLOCK_LENGTH 512

typedef union
{
  float f[GSCHED_BLOCK_LENGTH];
  gint32 i[GSCHED_BLOCK_LENGTH];
} GschedLanes;

/* A stage's formula, with its arguments and room for its values. */
typedef struct _GschedInterpreter GschedInterpreter;

GschedInterpreter *gsched_interpreter_new (const GschedStage *stage, gpointer const *args);
void gsched_interpreter_free (GschedInterpreter *interpreter);
/* Stores @count results from the flat index @first on. @head holds the head's values for them, of four bytes each. */
void gsched_interpreter_run (GschedInterpreter *interpreter, gint64 first, gint64 count, gconstpointer head);

/* The values of a head other than a product, for at most a block. */
void
gsched_head_compute (const GschedStage *stage, gpointer const *args, gint64 first, gint64 count, GschedLanes *values);

gint64 gsched_product_count_tiles (const GschedStage *stage);
void gsched_product_run (const GschedStage *stage,
                         gpointer const *args,
                         gint64 first_tile,
                         gint64 past_tile,
                         GschedInterpreter *interpreter);

typedef struct
{
  const float *elements;
  gint64 row_stride;
  gint64 column_stride; /* one of the two is 1 */
} GschedMatrix;

/* Adds the product of an m × k and a k × n matrix to @sums, whose rows are @n long. */
void gsched_multiply_matrices (gint64 m, gint64 n, gint64 k, GschedMatrix a, GschedMatrix b, float *sums);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GschedInterpreter, gsched_interpreter_free)
