/* The types of a SPIR-V module, with the offsets and strides that say how they lie in a buffer.
 *
 * A table points into the module's code, which must outlive it. One thread uses it, so it has no lock.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "base/gsched-dtype.h"
#include "kernel/gsched-spirv.h"

typedef enum
{
  GSCHED_SPIRV_OPAQUE, /* it holds no numbers, as an image; or the id is no type */
  GSCHED_SPIRV_SCALAR, /* a buffer reference is one too, a uint64_t */
  GSCHED_SPIRV_VECTOR,
  GSCHED_SPIRV_MATRIX,
  GSCHED_SPIRV_ARRAY,
  GSCHED_SPIRV_STRUCT,
} GschedSpirvKind;

typedef struct
{
  const char *name;      /* NULL if it has none; it need not be UTF-8 */
  guint32 type;          /* an id */
  const guint32 *offset; /* the word that has its offset in the struct, or NULL */
  guint32 matrix_stride; /* for a matrix or an array of them: the bytes from one column, or row, to the next */
  gboolean is_row_major;
  GschedAccess forbidden; /* by the qualifiers readonly and writeonly */
} GschedSpirvMember;

typedef struct
{
  GschedSpirvKind kind;
  const GschedDtype *dtype; /* of the scalars in anything but a struct or an array of them */
  guint32 element;          /* the id of a vector's scalar, a matrix's column, or an array's element */
  guint32 innermost;        /* the id of what is left of it without its array dimensions */
  guint32 count;            /* of elements or members; 0 for an array whose length is missing or is not known */
  guint32 length;           /* the id of the constant that is an array's length, or 0 */
  const guint32 *stride;    /* the word that has an array's stride, or NULL */
  guint32 target;           /* the id of the type that a buffer reference points to, or 0 */
  guint32 first_member;     /* an index into the table's members */

  /* These take in the types within it. */
  guint32 scalars;    /* the dtypes in it, as a set of gsched_scalar_bit() */
  guint64 data_bytes; /* of its scalars alone */
  guint64 extent;     /* from its start to the end of its last scalar; for matrices, ask for the member's */
  guint64 n_fields;   /* as parameters: each member that is no struct is one */
  gboolean has_opaque;
  gboolean is_specialized; /* a specialization constant sets a length in it */
  gboolean is_open;        /* a length in it is missing or is not known */
  gboolean is_movable;     /* something in it comes after an array whose length a specialization constant sets */
} GschedSpirvType;

typedef struct
{
  GschedSpirvType *by_id;
  GschedIndices order; /* the ids of the types, each after those within it */
  GSCHED_VECTOR (GschedSpirvMember) members;
} GschedSpirvTypes;

/* @values has the value of each constant by its id, from gsched_shader_evaluate_constants(). */
void gsched_spirv_types_init (GschedSpirvTypes *types, GBytes *code, const guint32 *values);
void gsched_spirv_types_clear (GschedSpirvTypes *types);

/* The bytes from the start of @member to the end of its last scalar. */
guint64 gsched_spirv_member_get_extent (const GschedSpirvTypes *types, const GschedSpirvMember *member);
/* The vectors that the matrix of @member is stored as: its columns, or its rows. @length receives that of each. */
guint32
gsched_spirv_member_count_vectors (const GschedSpirvTypes *types, const GschedSpirvMember *member, guint32 *length);

static inline const GschedSpirvMember *
gsched_spirv_get_member (const GschedSpirvTypes *types, const GschedSpirvType *type, guint32 index)
{
  gsched_assert (type->kind == GSCHED_SPIRV_STRUCT && index < type->count);
  return &types->members.data[type->first_member + index];
}

/* An offset or a stride. One that the module leaves out counts as 0. */
static inline guint32
gsched_spirv_read_word (const guint32 *word)
{
  return word != NULL ? *word : 0;
}

/* @count times @bytes, or GSCHED_MAX_BYTES if that is less. */
static inline guint64
gsched_repeat_bytes (guint64 count, guint64 bytes)
{
  return bytes > 0 && count > GSCHED_MAX_BYTES / bytes ? GSCHED_MAX_BYTES : count * bytes;
}

/* A shader's scalars have 1, 2, 4 or 8 bytes, so each kind of number takes four bits of a set. */
static inline guint32
gsched_scalar_bit (GschedNumberKind kind, guint bytes)
{
  return bytes << (4 * kind);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (GschedSpirvTypes, gsched_spirv_types_clear)
