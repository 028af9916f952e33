/* A script is a random program with nested loops and conditions, as plain structs. It knows nothing of graphs, and its
 * interpreter says what a graph of the same statements must give.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include <glib.h>

#define ROOT_LENGTH 256
#define MAX_STATEMENTS 256
/* Of the tests' shaders. */
#define WORKGROUP 64
/* A rectangle copy sees its operands as rows of this length. */
#define ROW_LENGTH 16
#define RECTANGLE_WIDTH 9

typedef enum
{
  ARRAY,  /* u32, for kernels */
  SCALAR, /* u32, whose elements are flags, indices and sizes */
  BYTES,  /* u8, whose elements are flags too */
} RootKind;

typedef enum
{
  INPUT,
  OUTPUT,
  TEMPORARY,
} RootRole;

typedef struct
{
  RootKind kind;
  RootRole role;
  guint length;
  gboolean starts_as_zeros;
} Root;

#define N_ROOTS 22
extern const Root script_roots[N_ROOTS];

/* In elements. One that a statement lacks has no length. */
typedef struct
{
  guint root;
  guint offset;
  guint length;
} Part;

typedef enum
{
  /* These write all of y, unless their size is less. */
  FILL,         /* y = number */
  COPY,         /* y = x, where the two may overlap */
  AFFINE,       /* y = 3 * x + number + n */
  DECIDE,       /* y = decide (x, number) */
  FORMULA,      /* y = (x + scalar) * x, by operators on bytes */
  IMAGE_AFFINE, /* y = 5 * x + number */
  /* These update y. */
  BUMP,       /* y += 1 */
  IMAGE_BUMP, /* the same */
  RECTANGLE,  /* from row 1 and column 3 of x, to row 0 and column 5 of y */
  CALLBACK,   /* y += x */
  /* Blocks. */
  REPEAT,
  IF,
} Verb;

typedef struct
{
  Verb verb;
  const char *device;
  Part x;
  Part y;          /* also a loop's index */
  Part scalar;     /* a block's flag, the tensor that gives a kernel's size, or a formula's operand */
  guint32 number;  /* also a loop's count */
  gboolean adds_n; /* to a loop's count */
  guint size;      /* how many elements it writes at most */
  guint n_then;    /* the statements of a block follow it */
  guint n_else;
} Statement;

typedef struct
{
  Statement statements[MAX_STATEMENTS];
  guint length;
} Script;

typedef struct
{
  guint32 n; /* the graph's parameter */
  guint n_callbacks;
  guint32 roots[N_ROOTS][ROOT_LENGTH];
} Memory;

static inline guint32
decide (guint32 x, guint32 modulus)
{
  return (x * 0x9e3779b1U >> 16) % modulus;
}

static inline gsize
element_size (guint root)
{
  return script_roots[root].kind == BYTES ? 1 : sizeof (guint32);
}

/* It reads nothing that may be unwritten, and writes every output. Its statements are pinned to some of @devices. */
Script *script_invent (guint seed, const char *const *devices, gboolean has_images);
/* All but the inputs start as zeros. */
void script_interpret (const Script *script, Memory *memory);
char *script_to_text (const Script *script);
