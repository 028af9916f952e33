/* Small ONNX models with branches, loops, functions and fused operators, which load with no options.
 *
 * They are written as protobuf's fields: 4'Add' is a text in field 4, 3=1 a number, and 1{…} a message.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "fuzz/targets.h"

#define OPSET(version) "8{2=" #version "}"
#define MODEL(opset, graph) "7{" graph "}" OPSET (opset)
#define DIM(length) "1{1=" #length "}"
#define NAMED_DIM "1{2'n'}"
#define INPUT(name, type, dims) "11{1'" #name "' 2{1{1=" #type " 2{" dims "}}}}"
#define PARAM(name) "11{1'" #name "'}"
#define OUTPUT(name) "12{1'" #name "'}"
#define WEIGHT(name, dims, value) "5{" dims " 2=7 7=" #value " 8'" #name "'}"

#define IN(name) "1'" #name "'"
#define OUT(name) "2'" #name "'"
#define NODE(op, rest) "1{4'" #op "'" rest "}"
#define UNARY(op, x, y) NODE (op, IN (x) OUT (y))
#define BINARY(op, a, b, y) NODE (op, IN (a) IN (b) OUT (y))
#define NUMBER(name, value) "5{1'" #name "' 3=" #value " 20=2}"
#define LIST(name, value) "5{1'" #name "' 8=" #value " 20=7}"
#define GRAPH(name, graph) "5{1'" #name "' 6{" graph "} 20=5}"
#define CALL(name, rest) "4'" #name "' 7'local'" rest
#define FUNCTION(name, rest) "25{1'" #name "' 10'local' 4'a' 5'b'" rest "}"
#define FUSED(op, rest) NODE (op, "7'com.microsoft'" rest)
#define WORD(name, value) "5{1'" #name "' 4'" #value "' 20=3}"

/* clang-format off */
#define X INPUT (x, 1, NAMED_DIM DIM (2))
#define CHOOSE(flag, x, y) \
  NODE (If, IN (flag) OUT (y) \
        GRAPH (then_branch, UNARY (Neg, x, t) OUTPUT (t)) \
        GRAPH (else_branch, BINARY (Add, x, x, t) OUTPUT (t)))

static const char *const models[] = {
  MODEL (16, X INPUT (c, 9, "") CHOOSE (c, x, y) OUTPUT (y)),

  /* Two carried values that change places, under a flag and a count from data. */
  MODEL (16, X INPUT (c, 9, "") INPUT (m, 7, "") OUTPUT (y) OUTPUT (z)
         NODE (Loop, IN (m) IN (c) IN (x) IN (x) OUT (y) OUT (z)
               GRAPH (body, PARAM (i) PARAM (on) PARAM (a) PARAM (b) CHOOSE (c, b, next)
                            BINARY (Less, i, m, more) OUTPUT (more) OUTPUT (next) OUTPUT (a)))),

  /* It is unrolled, since its carried value grows. */
  MODEL (13, X WEIGHT (m, "", 2) OUTPUT (y) OUTPUT (rounds)
         NODE (Loop, IN (m) IN () IN (x) OUT (y) OUT (rounds)
               GRAPH (body, PARAM (i) PARAM (on) PARAM (a) NODE (Concat, IN (a) IN (x) OUT (b) NUMBER (axis, 1))
                            OUTPUT (on) OUTPUT (b) OUTPUT (i)))),

  MODEL (11, X INPUT (s, 1, DIM (2)) OUTPUT (y) OUTPUT (z)
         NODE (Scan, IN (s) IN (x) OUT (y) OUT (z) NUMBER (num_scan_inputs, 1) LIST (scan_input_directions, 1)
               LIST (scan_output_axes, 1)
               GRAPH (body, PARAM (a) PARAM (row) BINARY (Add, a, row, b) OUTPUT (b) OUTPUT (a)))),

  MODEL (8, X INPUT (s, 1, NAMED_DIM) OUTPUT (y) OUTPUT (z)
         NODE (Scan, IN () IN (s) IN (x) OUT (y) OUT (z) NUMBER (num_scan_inputs, 1)
               GRAPH (body, PARAM (a) PARAM (row) BINARY (Add, a, row, b) OUTPUT (b) OUTPUT (a)))),

  /* A loop in a loop, whose rounds are gathered and sliced, with an outer weight and a condition that is known. */
  MODEL (19, X WEIGHT (m, "", 3) WEIGHT (k, "1=1", 1) INPUT (c, 9, "") OUTPUT (y) OUTPUT (z)
         UNARY (Shape, x, s) BINARY (Gather, s, k, g) BINARY (Greater, g, k, known) CHOOSE (known, x, u)
         NODE (Loop, IN (m) IN (c) IN (u) OUT (y) OUT (all)
               GRAPH (body, PARAM (i) PARAM (on) PARAM (a) BINARY (Gather, a, i, row)
                            NODE (Loop, IN (i) IN () IN (a) OUT (b)
                                  GRAPH (body, PARAM (j) PARAM (go) PARAM (d) BINARY (Mul, d, row, e)
                                               UNARY (Identity, go, more) OUTPUT (more) OUTPUT (e)))
                            UNARY (Not, on, stop) OUTPUT (stop) OUTPUT (b) OUTPUT (row)))
         UNARY (Relu, all, z)),

  /* Branches of different lengths, one of which the data decides, with a weight of its own. */
  MODEL (16, X INPUT (c, 9, "") OUTPUT (y)
         NODE (If, IN (c) OUT (y)
               GRAPH (then_branch, UNARY (NonZero, x, a) OUTPUT (a))
               GRAPH (else_branch, WEIGHT (b, "1=1 1=1", 5) OUTPUT (b)))),

  /* An attribute that passes through two calls, and one that has a default. */
  MODEL (18, X OUTPUT (y) "1{" CALL (F1, IN (x) OUT (y) NUMBER (along, 1)) "}")
  FUNCTION (F1, "6'along' 7{" CALL (F0, IN (a) OUT (t) "5{1'k' 21'along'}") "} 7{" CALL (F0, IN (t) OUT (b)) "}")
  FUNCTION (F0, "11{1'k' 3=0} 9{2=18} 7{4'Concat'" IN (a) IN (a) OUT (b) "5{1'axis' 21'k'}}"),

  /* A function that has a condition, called in a loop. */
  MODEL (18, X INPUT (m, 7, "") OUTPUT (y)
         NODE (Loop, IN (m) IN () IN (x) OUT (y)
               GRAPH (body, PARAM (i) PARAM (on) PARAM (a) "1{" CALL (F0, IN (a) IN (on) OUT (b)) "}"
                            OUTPUT (on) OUTPUT (b))))
  FUNCTION (F0, "4'c' 9{2=18} 7{4'If'" IN (c) OUT (b) GRAPH (then_branch, UNARY (Neg, a, t) OUTPUT (t))
                GRAPH (else_branch, UNARY (Abs, a, t) OUTPUT (t)) "}"),

  /* What ONNX Runtime's optimiser and quantiser write. */
  MODEL (17, X INPUT (w, 1, DIM (2) DIM (2)) INPUT (b, 1, DIM (2)) OUTPUT (y) OUTPUT (sum)
         FUSED (FusedGemm, IN (x) IN (w) IN (b) OUT (g) WORD (activation, LeakyRelu) "5{1'activation_alpha' 20=1}")
         FUSED (FusedMatMul, IN (g) IN (w) OUT (m) NUMBER (transB, 1) "5{1'alpha' 20=1}")
         FUSED (BiasGelu, IN (m) IN (b) OUT (a))
         FUSED (SkipLayerNormalization, IN (a) IN (x) IN (b) IN (b) IN (b) OUT (y) OUT () OUT () OUT (sum))),

  MODEL (17, X INPUT (q, 2, DIM (2) DIM (2)) INPUT (s, 1, "") INPUT (z, 2, "") OUTPUT (y) OUTPUT (f)
         FUSED (QLinearAdd, IN (q) IN (s) IN (z) IN (q) IN (s) IN (z) IN (s) IN (z) OUT (a))
         FUSED (QLinearSigmoid, IN (a) IN (s) IN (z) IN (s) IN (z) OUT (b))
         FUSED (QLinearConcat, IN (s) IN (z) IN (a) IN (s) IN (z) IN (b) IN (s) IN (z) OUT (c) NUMBER (axis, 0))
         FUSED (MatMulIntegerToFloat, IN (c) IN (q) IN (s) IN (s) IN (z) IN (z) OUT (f))
         FUSED (DynamicQuantizeMatMul, IN (x) IN (q) IN (s) IN (z) OUT (y))),
};
/* clang-format on */

/* Reads fields up to the end of the text or of the message. */
static GByteArray *
encode (char **at)
{
  GByteArray *bytes = g_byte_array_new ();

  while (g_ascii_isdigit ((*at += strspn (*at, " "))[0]))
    {
      guint64 field = g_ascii_strtoull (*at, at, 10);
      char sign = *(*at)++;

      if (sign == '=')
        {
          fuzz_append_varint (bytes, field << 3);
          fuzz_append_varint (bytes, g_ascii_strtoull (*at, at, 10));
        }
      else if (sign == '{')
        {
          g_autoptr (GByteArray) inner = encode (at);

          fuzz_append_field (bytes, field, inner->data, inner->len);
          ++*at;
        }
      else
        {
          fuzz_append_field (bytes, field, *at, strcspn (*at, "'"));
          *at += strcspn (*at, "'") + 1;
        }
    }
  return bytes;
}

void
fuzz_add_nested_models (GPtrArray *seeds)
{
  for (gsize i = 0; i < G_N_ELEMENTS (models); i++)
    g_ptr_array_add (seeds, g_byte_array_free_to_bytes (encode (&(char *){ (char *) models[i] })));
}
