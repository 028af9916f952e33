/* The nesting of a plan, as its reports show it: a tree of blocks, each the body of a loop or one branch of a
 * condition. A report makes its own, which points into the program.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "compile/gsched-compilation.h"

typedef struct
{
  const char *keyword; /* "repeat", "if" or "else" */
  const char *flag;    /* the name of the tensor that decides, or NULL */
  guint64 count;       /* of a loop, with the parameters that it was compiled with */
  guint32 node;        /* the loop or the condition */
  guint32 parent;      /* the block around it, or GSCHED_NONE */
  gboolean is_loop;
} GschedOutlineBlock;

typedef struct
{
  GSCHED_VECTOR (GschedOutlineBlock) blocks; /* each before those within it, and an "if" before its "else" */
  guint32 *node_steps;                       /* by node: its step, or GSCHED_NONE if it was dropped */
  guint32 *step_blocks;                      /* by step: the innermost block that it runs in, or GSCHED_NONE */
} GschedOutline;

GschedOutline gsched_outline_make (const GschedCompilation *compilation);
void gsched_outline_clear (GschedOutline *outline);

/* "repeat 1000 while more", "if flag" or "else", to be freed. */
char *gsched_outline_block_dup_heading (const GschedOutlineBlock *block);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (GschedOutline, gsched_outline_clear)
