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

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the tables read best in this order */
struct _GschedOpType
{
  const char *name;
  /* "X W B?" has an optional third, and a last "X..." is one or more. "#pads" is an argument whose values are needed to
   * build the graph, and which becomes the attribute of that name. */
  const char *args;
  /* With spaces between them:
   *
   *   perm                        numbers
   *   axis=1                      numbers, with a default
   *   mode=edge|wrap              one of these words or numbers, of which the first is the default
   *   direction=|LEFT|RIGHT       the same with no default
   *   activations=Relu|Tanh...    a list of these words, with no default
   *   equation=<text>             any text
   *
   * A "dtype" with no default takes that of the first argument, if that becomes an attribute. */
  const char *attributes;
  GschedKinds kinds; /* that its first argument may have, or GSCHED_OP_ANY_DTYPE */
  void (*define) (GschedOpCall *call);
  int variant; /* for a function that serves several operators */
};

/* For an operator that looks at no element, and so also takes those of 4 bits. */
#define GSCHED_OP_ANY_DTYPE ((GschedKinds) 0)

/* The choices of an attribute that is a dtype. */
#define GSCHED_OP_DTYPES "f32|i32|u8|i64|f64|f16|bf16|i8|i16|u16|u32|u64|bool"

/* Each ends with one that has no name. */
extern const GschedOpType gsched_array_function_ops[];
extern const GschedOpType gsched_array_indexing_ops[];
extern const GschedOpType gsched_attention_ops[];
extern const GschedOpType gsched_border_ops[];
extern const GschedOpType gsched_convolution_ops[];
extern const GschedOpType gsched_detection_ops[];
extern const GschedOpType gsched_einsum_ops[];
extern const GschedOpType gsched_elementwise_ops[];
extern const GschedOpType gsched_function_ops[];
extern const GschedOpType gsched_indexing_ops[];
extern const GschedOpType gsched_logic_ops[];
extern const GschedOpType gsched_loss_ops[];
extern const GschedOpType gsched_matrix_ops[];
extern const GschedOpType gsched_movement_ops[];
extern const GschedOpType gsched_normalisation_ops[];
extern const GschedOpType gsched_ordering_ops[];
extern const GschedOpType gsched_pattern_ops[];
extern const GschedOpType gsched_pool_ops[];
extern const GschedOpType gsched_quantised_ops[];
extern const GschedOpType gsched_random_ops[];
extern const GschedOpType gsched_recurrent_ops[];
extern const GschedOpType gsched_reduction_ops[];
extern const GschedOpType gsched_resize_ops[];
extern const GschedOpType gsched_sampling_ops[];
extern const GschedOpType gsched_shape_ops[];
extern const GschedOpType gsched_signal_ops[];
extern const GschedOpType gsched_text_ops[];

/* By name. The array is to be freed. */
GPtrArray *gsched_op_list (void);
const GschedOpType *gsched_op_find (const char *name, GError **error);

/* Of an attribute, with its terminator. */
#define GSCHED_OP_MAX_NAME 48

/* What the argument at a position is. */
typedef struct
{
  gboolean exists;
  gboolean is_optional;
  char attribute[GSCHED_OP_MAX_NAME]; /* empty for an ordinary one */
} GschedOpSlot;

GschedOpSlot gsched_op_get_slot (const GschedOpType *type, guint position);

/* gsched-op-attributes.c */

/* Checks that the operator has the attribute and takes the value, and puts it in @attributes. A word is a term's
 * expression. */
gboolean gsched_op_set_attribute (const GschedOpType *type,
                                  GschedNamedValues *attributes,
                                  const char *name,
                                  const GschedValue *value,
                                  GError **error);
/* The same for a word, a text, or a list of words with commas between them. */
gboolean gsched_op_set_word (
    const GschedOpType *type, GschedNamedValues *attributes, const char *name, const char *word, GError **error);
/* Whether a text for the attribute is for gsched_op_set_word() as it stands, and not to be read as expressions. */
gboolean gsched_op_takes_text (const GschedOpType *type, const char *name);
/* What gsched_op_set_word() would store as @attribute, to be freed; NULL for one of numbers. */
char *gsched_op_spell_attribute (const GschedOpType *type, const GschedNamedValue *attribute);
void gsched_op_add_defaults (const GschedOpType *type, GschedNamedValues *attributes);
