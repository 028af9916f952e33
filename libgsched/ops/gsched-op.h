/* The table of standard operators: their names, arguments and attributes, and the function that says what each means.
 *
 * That function writes tensor IR (gsched-op-call.h). It is called when the operator is added to a graph, where lengths
 * may be named and only the types of its results are kept, and again with numbers when the graph is compiled.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "graph/gsched-node-def.h"
#include "ir/gsched-opcode.h"

typedef struct _GschedOpCall GschedOpCall;

struct _GschedOpType
{
  const char *name;
  /* "X W B?" has an optional third, and "X..." any number. "#pads" is an argument whose values are needed to build the
   * graph, and which becomes the attribute of that name. */
  const char *args;
  /* "perm axis=1 mode=edge|wrap": names, with a default or with all the choices, of which the first is the default. */
  const char *attributes;
  GschedKinds kinds; /* that its first argument may have */
  void (*define) (GschedOpCall *call);
  int variant; /* for a function that serves several operators */
};

/* The choices of an attribute that is a dtype. */
#define GSCHED_OP_DTYPES "f32|i32|u8|i64|f64|f16|bf16|i8|i16|u16|u32|u64|bool"

/* Each ends with one that has no name. */
extern const GschedOpType gsched_elementwise_ops[];

/* By name. The array is to be freed. */
GPtrArray *gsched_op_list (void);
const GschedOpType *gsched_op_find (const char *name, GError **error);

/* What the argument at a position is. */
typedef struct
{
  gboolean exists;
  gboolean is_optional;
  char attribute[32]; /* empty for an ordinary one */
} GschedOpSlot;

GschedOpSlot gsched_op_get_slot (const GschedOpType *type, guint position);

/* Checks that the operator has the attribute and takes the value, and puts it in @attributes. A word is a term's
 * expression. */
gboolean gsched_op_set_attribute (const GschedOpType *type,
                                  GschedNamedValues *attributes,
                                  const char *name,
                                  const GschedValue *value,
                                  GError **error);
gboolean gsched_op_set_word (
    const GschedOpType *type, GschedNamedValues *attributes, const char *name, const char *word, GError **error);
/* The word that a stored attribute stands for, to be freed; NULL for one of numbers. */
char *gsched_op_spell_attribute (const GschedOpType *type, const GschedNamedValue *attribute);
void gsched_op_add_defaults (const GschedOpType *type, GschedNamedValues *attributes);
