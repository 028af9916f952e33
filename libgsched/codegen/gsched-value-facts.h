/* What fusion knows of each value from its operands and from the statements, before it has decided anything.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "ir/gsched-ir-queries.h"

typedef struct
{
  guint32 n_users;

  /* It is a short chain of views, or of work on literals alone, so it may be computed wherever it is used. */
  gboolean is_free;
  guint32 depth;          /* of that chain */
  gboolean is_uniform;    /* it is free, and made from literals alone */
  gboolean reads_nothing; /* it is free, and takes no argument of a kernel */
  gboolean ends_chain;    /* it must be stored: the chain has grown too long, or its storage is forced */

  guint32 n_cheap_steps; /* the quick opcodes that make it from one read and literals; GSCHED_NONE if that is not all */
  gboolean is_epilogue;  /* it is made element by element from a product or a reduction that nothing else uses */
  gboolean is_enclosed;  /* it is a part of the ROWS or the ATTENTION that uses it */
  guint32 level;         /* the most products and reductions on a path to it, and with it */

  gboolean is_constant;
  guint64 constant_bytes; /* of the largest constant buffer that it is made from */

  /* The last position at which the buffers that it reads, directly or through views, still hold what it means. */
  guint32 expiry;
} GschedValueFacts;

/* By value. */
GschedValueFacts *gsched_value_facts_new (const GschedIr *ir);
