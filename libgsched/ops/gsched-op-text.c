/* TfIdfVectorizer, which counts the n-grams of a pool in sequences of integer tokens.
 *
 * Each n-gram of a sequence is compared with all of that length in the pool, in one reduction that stores no
 * comparison.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "ops/gsched-indexing.h"
#include "ops/gsched-notation.h"

/* The comparison is written out for each token. */
#define MAX_GRAM_LENGTH 32

/* In the order of the attribute's words. */
typedef enum
{
  TF,
  IDF,
  TFIDF
} Mode;

/* A list of i64 or of f32 from an attribute. */
static Value
read_list (GschedOpCall *call, const char *name, const GschedDtype *dtype)
{
  guint count = MAX (gsched_op_count (call, name), 1);
  gsize size = gsched_dtype_size (dtype);
  guint8 *elements = g_malloc_n (count, size);
  g_autoptr (GBytes) bytes = g_bytes_new_take (elements, count * size);

  for (guint i = 0; i < count; i++)
    {
      if (dtype == GSCHED_I64)
        ((gint64 *) (gpointer) elements)[i] = gsched_op_get_int_at (call, name, i);
      else
        ((float *) (gpointer) elements)[i] = (float) gsched_op_get_float_at (call, name, i);
    }
  return gsched_ir_constant (call->ir, dtype, SHAPE (gsched_dim (count)), bytes);
}

/* The n-grams of the pool that have that length, as the rows of a matrix. */
static Value
take_grams (GschedOpCall *call, Value pool, guint length)
{
  gint64 size = dim (pool, 0).addend;
  gint64 first = gsched_op_get_int_at (call, "ngram_counts", length - 1);
  gint64 past = size;

  if ((int) length < gsched_op_count (call, "ngram_counts"))
    past = gsched_op_get_int_at (call, "ngram_counts", length);
  if (first < 0 || past < first || past > size || (past - first) % length != 0)
    return gsched_op_fail (call, "“ngram_counts” must divide the pool into whole n-grams");

  pool = gsched_ir_slice (pool, 0, gsched_dim (first), gsched_dim (past - first), 1);
  return gsched_ir_reshape (pool, SHAPE (gsched_dim ((past - first) / length), gsched_dim (length)));
}

/* For [sequences, skips, first tokens]: the entry of @outputs for the row of @grams that is found there, or a negative.
 */
static Value
find_grams (GschedOpCall *call, Value x, Value grams, Value outputs)
{
  GschedIr *ir = call->ir;
  gint64 length = dim (grams, 1).addend;
  GschedDim n_skips = gsched_dim_minimum (ir->algebra, gsched_op_get_dim (call, "max_skip_count", 0), dim (x, 1));
  GschedDim n_strides = gsched_dim (1);
  Value found = outputs;
  Value stride;

  /* A single token has nothing to skip. */
  if (length != 1)
    n_strides = gsched_dim_add (ir->algebra, n_skips, gsched_dim (1));
  stride = add (indices_along (ir, n_strides, 0, 3), 1);

  for (gint64 i = 0; i < length; i++)
    {
      Value place = add (indices_along (ir, dim (x, 1), 1, 3), mul (stride, (double) i));
      Value token = gsched_ir_lay_along (slice_at (grams, 1, i), 0, 1);
      Value matches = both (equal (gsched_take (x, place, 1), token), less (place, length_like (place, dim (x, 1))));

      found = where (matches, found, like (found, -1));
    }
  return gsched_ir_reduce (GSCHED_OPCODE_MAX, found, 1U << 3, FALSE);
}

static GschedDim
count_outputs (GschedOpCall *call)
{
  gint64 highest = 0;

  for (int i = 0; i < gsched_op_count (call, "ngram_indexes"); i++)
    {
      gint64 index = gsched_op_get_int_at (call, "ngram_indexes", i);

      if (index < 0)
        gsched_op_fail (call, "“ngram_indexes” must not be negative");
      highest = MAX (highest, index);
    }
  return gsched_dim_add (call->ir->algebra, gsched_dim (highest), gsched_dim (1));
}

/* Takes [sequences, tokens] to [sequences, outputs]. */
static Value
count_grams (GschedOpCall *call, Value x)
{
  gint64 shortest = gsched_op_get_int (call, "min_gram_length");
  gint64 longest = gsched_op_get_int (call, "max_gram_length");
  Value pool = read_list (call, "pool_int64s", GSCHED_I64);
  Value outputs = read_list (call, "ngram_indexes", GSCHED_I64);
  Value counts = gsched_ir_full (call->ir, GSCHED_I32, SHAPE (dim (x, 0), count_outputs (call)), ZERO);
  gint64 n_shorter = 0;

  if (shortest < 1 || longest < shortest || longest > MAX_GRAM_LENGTH ||
      longest > gsched_op_count (call, "ngram_counts"))
    return gsched_op_fail (call, "The lengths of its n-grams must be from 1 to %d, and be in “ngram_counts”",
                           MAX_GRAM_LENGTH);

  for (guint length = 1; length <= longest; length++)
    {
      Value grams = take_grams (call, pool, length);
      Value found =
          find_grams (call, x, grams, gsched_ir_slice (outputs, 0, gsched_dim (n_shorter), dim (grams, 0), 1));

      if (length >= shortest)
        counts = gsched_ir_scatter (GSCHED_OPCODE_ADD, counts,
                                    (Value[]){ indices_along (call->ir, dim (x, 0), 0, 3), found }, like (counts, 1));
      n_shorter += dim (grams, 0).addend;
    }
  return counts;
}

static void
define_tf_idf (GschedOpCall *call)
{
  Mode mode = gsched_op_get_int (call, "mode");
  Value x = cast (arg (call, 0), GSCHED_I64);
  Value y;

  if (!gsched_op_check_rank (x, 1, 2))
    return;

  y = cast (count_grams (call, gsched_ir_merge_axes (x, 0, x->rank - 1)), GSCHED_F32);
  if (mode == IDF)
    y = minimum (y, 1);
  /* As in ONNX Runtime, the weights are in the order of the outputs. */
  if (mode != TF && gsched_op_count (call, "weights") > 0)
    y = mul (y, slice_first (read_list (call, "weights", GSCHED_F32), 0, dim (y, 1)));
  give (call, x->rank == 1 ? gsched_ir_merge_axes (y, 0, 2) : y);
}

const GschedOpType gsched_text_ops[] = {
  { "TfIdfVectorizer", "X",
    "mode=|TF|IDF|TFIDF min_gram_length max_gram_length max_skip_count pool_int64s ngram_counts ngram_indexes weights",
    GSCHED_KINDS_INTEGERS, define_tf_idf },
  { NULL },
};
