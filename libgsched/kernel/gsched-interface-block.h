/* An interface block, here a block for short: one declaration of a buffer in a shader, and the layout that it expects.
 *
 *   buffer Particles { uint count; vec3 position[]; };
 *
 * has a header of 4 bytes, and from byte 16 on an array whose elements have 12 bytes of data and a stride of 16. A
 * binding has several blocks if the shader declares it several times. A GschedShader owns its blocks, which never
 * change.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "kernel/gsched-spirv-usage.h"

/* What an array or a matrix repeats. */
typedef struct
{
  guint64 stride;     /* 0 if nothing is repeated */
  guint64 data_bytes; /* of its scalars, without padding */
  guint64 extent;     /* from its start to the end of its last scalar */
  gboolean is_scalar;
} GschedArrayElement;

typedef struct
{
  guint32 set;
  guint32 binding;
  guint32 variable; /* its SPIR-V id */
  guint32 type;     /* that of its struct */
  guint32 count;    /* of blocks in the variable; 0 for an array with no fixed length */
  guint32 length;   /* the id of the specialization constant that is such an array's length, or 0 */

  /* gsched_interface_block_describe() fills the rest. */
  char *text; /* as in "vec3[]" */
  GschedUsage usage;
  guint32 scalars;     /* the dtypes in it, as a set of gsched_scalar_bit() */
  gboolean has_struct; /* it is more than one array of scalars, vectors or matrices */
  guint64 bytes;       /* all of it but an unsized array */
  guint64 min_bytes;   /* the part of those that a tensor must have */
  gboolean has_gaps;   /* specialization constants have shortened an array, and what follows it has not moved */
  gboolean is_specialized;

  /* The array or matrix that it ends with, if it does. */
  guint64 array_offset;
  guint64 header_data_bytes; /* of the scalars before that */
  gboolean is_unsized;
  GschedArrayElement outer; /* one element, such as a mat3 */
  GschedArrayElement inner; /* what is repeated innermost, such as a column of that */
} GschedInterfaceBlock;

typedef GSCHED_VECTOR (GschedInterfaceBlock) GschedInterfaceBlocks;

/* Works out @block from its type. @block->text is overwritten, not freed. */
void gsched_interface_block_describe (GschedInterfaceBlock *block, const GschedSpirvTypes *types);

/* Why a tensor does not suit a block (gsched-interface-block-match.c). */
typedef enum
{
  GSCHED_MISMATCH_NONE,
  GSCHED_MISMATCH_DTYPE,
  GSCHED_MISMATCH_BOOL,   /* elements of less than 4 bytes, for bools */
  GSCHED_MISMATCH_OUTER,  /* rows of another length than the stride of the block's elements */
  GSCHED_MISMATCH_INNER,  /* the same for what is repeated innermost */
  GSCHED_MISMATCH_HEADER, /* no padding between the header and the array */
  GSCHED_MISMATCH_SHORT,  /* fewer bytes than the block has */
  GSCHED_MISMATCH_GAPS,   /* the block has gaps, which the tensor may not */
} GschedMismatch;

/* Compares a tensor with @block, in a launch of @n_invocations. It neither allocates nor locks. */
GschedMismatch
gsched_interface_block_match (const GschedInterfaceBlock *block, const GschedArrayType *tensor, guint64 n_invocations);
/* Both layouts and the cure, as sentences. */
char *gsched_interface_block_explain (const GschedInterfaceBlock *block,
                                      const GschedArrayType *tensor,
                                      GschedMismatch mismatch);
