/* Arithmetic on shapes and small constants is done while a graph is built, and gives what the kernels give.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "support/operators.h"
#include "support/words.h"

/* The same elements, which the graph no longer knows. */
static GschedTensor *
hide (GschedTensor *tensor)
{
  g_auto (GStrv) shape = gsched_tensor_dup_shape (tensor);
  GschedTensor *copy = OK (gsched_graph_add_temporary (the_graph, NULL, gsched_tensor_get_dtype (tensor),
                                                       (const char *const *) shape, ERROR));

  OK (gsched_graph_add_copy (the_graph, tensor, copy, NULL, ERROR));
  return copy;
}

/* Only known elements can decide a shape. */
static gboolean
is_known (GschedTensor *tensor)
{
  GschedTensor *first = apply_chain (NULL, tensor, "Reshape $ shape=-1; Gather $ i64#0; Cast $ to=bool; Cast $ to=i64");

  return gsched_graph_apply (the_graph, "ConstantOfShape", &first, 1, NULL, NULL) != NULL;
}

static GschedRun *
run_with (GschedGraph *graph, gint64 h, gint64 w)
{
  GschedPlanOptions *options = keep (gsched_plan_options_new ());

  OK (gsched_plan_options_set_dim (options, "h", h, ERROR));
  OK (gsched_plan_options_set_dim (options, "w", w, ERROR));
  return run_to_end (KEEP (gsched_context_compile (the_context (), graph, options, NULL, ERROR)));
}

static GschedTensor *
add_shape (void)
{
  return apply_chain (NULL, NULL, "ConstantOfShape shape=3,h,w; Shape $");
}

/* Each starts from [3, h, w]. */
static const char *const chains[] = {
  "Gather $ i64#2,-2; Unsqueeze $ axes=0; Concat $ $ axis=0; Transpose $; Slice $ starts=-1 ends=-9 steps=-1",
  "Sub $ i64#4,5,6; Div $ i64#2,-2,3; Abs $; Clip $ i64#1 i64#9; Neg $; Relu $",
  "Sub $ i64#7; Mod $ i64#4,-3,5; Mul $ $; Pad $ pads=2,1 mode=reflect; Tile $ repeats=2",
  "Sub $ i64#7; Mod $ i64#4,-3,5 fmod=1; Sign $",
  "Equal $ i64#-1,5,-1; Not $; Where $ i64#7,8,9 i64#1",
  "Greater $ i64#4; Xor $ bool#1,0,1; Or $ bool#0; Cast $ to=i32",
  "ReduceProd $; Expand $ shape=2,2; CumSum $ i64#1; ReduceMax $ axes=0",
  "ScatterElements i64#1,2,3,4 i64#3,0,3 $ reduction=add",
  "Cast $ to=f32; Mul $ f32#0.7,0.5,1.25; Floor $; Cast $ to=i64",
  "Cast $ to=f32; Div $ f32#3; Ceil $; Sub $ f32#4.5; Cast $ to=i32",
  "Cast $ to=f32; Div f32#224 $",
  "Cast $ to=f32; Add $ f32#0.5; Max $ f32#6.25; LessOrEqual $ f32#7",
  "Slice $ starts=0 ends=1; Cast $ to=f32; Exp $; Softmax $; Pow $ i32#3",
  "Slice $ starts=0 ends=1; Cast $ to=u8; Mul $ u8#200; BitShift $ u8#1 direction=RIGHT",
};

TEST (folded_results_are_those_of_the_kernels, ON_CPU)
{
  static const gint64 sizes[][2] = { { 1, 7 }, { 5, 2 }, { 48, 33 } };
  GschedTensor *shape = add_shape ();
  GschedTensor *hidden = hide (shape);
  GschedGraph *loaded;

  for (guint i = 0; i < G_N_ELEMENTS (chains); i++)
    {
      g_autofree char *folded_name = g_strdup_printf ("folded%u", i);
      g_autofree char *computed_name = g_strdup_printf ("computed%u", i);
      GschedTensor *folded = apply_chain (NULL, shape, chains[i]);

      if (!is_known (folded))
        g_error ("%s: it is not folded", chains[i]);
      OK (gsched_graph_expose (the_graph, folded_name, folded, ERROR));
      OK (gsched_graph_expose (the_graph, computed_name, apply_chain (NULL, hidden, chains[i]), ERROR));
    }
  g_assert_false (is_known (hidden));
  pin_all (the_device);
  OK (gsched_graph_save (the_graph, scratch_file ("folded.json"), NULL, ERROR));
  loaded = KEEP (gsched_graph_new_from_file (scratch_file ("folded.json"), NULL, ERROR));

  for (guint size = 0; size < G_N_ELEMENTS (sizes); size++)
    {
      GschedRun *run = run_with (size == 0 ? the_graph : loaded, sizes[size][0], sizes[size][1]);

      for (guint i = 0; i < G_N_ELEMENTS (chains); i++)
        {
          g_autofree char *folded_name = g_strdup_printf ("folded%u", i);
          g_autofree char *computed_name = g_strdup_printf ("computed%u", i);

          assert_close (read_output (run, folded_name), read_output (run, computed_name), 0, chains[i]);
        }
    }
}

static void
assert_shape (GschedTensor *tensor, const char *expected)
{
  g_auto (GStrv) shape = gsched_tensor_dup_shape (tensor);
  g_autofree char *text = g_strjoinv (", ", shape);

  g_assert_cmpstr (text, ==, expected);
}

TEST (exported_patterns_give_plain_shapes, ONCE)
{
  GschedTensor *image = OK (gsched_graph_add_input (the_graph, "image", "f32", STRINGS ("h - 2", "w"), ERROR));
  GschedTensor *shape = apply ("Shape", image, NULL);
  GschedTensor *is_open = apply_text (NULL, shape, "Equal $ i64#-1");
  GschedTensor *ones = apply_chain (NULL, shape, "Shape $; ConstantOfShape $ value=1 dtype=i64");
  GschedTensor *range;

  /* PyTorch's expand(), interpolate() and arange(). */
  assert_shape (
      apply ("Expand", image,
             OK (gsched_graph_apply (the_graph, "Where", (GschedTensor *[]){ is_open, ones, shape }, 3, NULL, ERROR))),
      "h - 2, w");
  assert_shape (apply_chain (NULL, shape, "Cast $ to=f32; Mul $ f32#0.5; Floor $; Cast $ to=i64; ConstantOfShape $"),
                "(h - 2) / 2, w / 2");
  range = apply_chain (NULL, shape, "Gather $ i64#1; Cast $ to=f32; Range f32#0 $ f32#2");
  assert_shape (range, "(w + 1) / 2");
  g_assert_cmpstr (gsched_tensor_get_dtype (range), ==, "f32");

  /* The product is rounded in a way that no expression follows. */
  g_assert_false (is_known (apply_chain (NULL, shape, "Cast $ to=f32; Mul $ f32#0.7; Floor $")));
}

TEST (a_constant_index_outside_is_not_folded_away, ON_CPU)
{
  OK (gsched_graph_expose (the_graph, "y", apply_text (NULL, NULL, "Gather i64#1,2,3 i64#3"), ERROR));
  FAILS (gsched_context_compile (the_context (), the_graph, NULL, NULL, ERROR), INVALID,
         "The index 3 is not within an axis of length 3");
}

TEST (a_retracted_tensor_tells_nothing_of_its_names, ON_CPU)
{
  GschedTensor *x = apply_text (NULL, NULL, "ConstantOfShape shape=h,w");
  GschedOperation *cut =
      OK (gsched_graph_add_operator (the_graph, "Pad", &x, 1, STRINGS ("pads=0,0,-5,0"), NULL, NULL, ERROR));
  g_autoptr (GPtrArray) results = gsched_operation_list_results (cut);

  OK (gsched_graph_retract (
      the_graph,
      OK (gsched_graph_add_operator (the_graph, "Relu", (GschedTensor **) results->pdata, 1, NULL, NULL, NULL, ERROR)),
      ERROR));
  OK (gsched_graph_retract (the_graph, cut, ERROR));
  OK (gsched_graph_expose (the_graph, "y", apply_chain (NULL, x, "Shape $; Less $ i64#4"), ERROR));
  pin_all (the_device);
  assert_holds (gsched_run_get_output (run_with (the_graph, 2, 9), "y", NULL), "1,0");
}

/* A length is whole and not negative, so its floor and its magnitude are itself. A parameter's are not. */
TEST (a_later_parameter_is_not_taken_for_a_length, ON_CPU)
{
  GschedTensor *gain = apply_text (NULL, NULL, "Constant dtype=f32 value=gain");

  OK (gsched_graph_add_param (the_graph, "gain", GSCHED_DOUBLE (-2.5), ERROR));
  OK (gsched_graph_expose (the_graph, "y", apply_chain (NULL, gain, "Floor $; Abs $"), ERROR));
  assert_holds (gsched_run_get_output (run_to_end (compile_pinned (the_device, NULL)), "y", NULL), "3");
}

TEST (a_name_that_was_taken_for_a_length_cannot_become_a_parameter, ON_CPU)
{
  GschedGraph *whole = keep (gsched_graph_new ());

  apply_chain (NULL, NULL, "Constant dtype=f32 value=gain; Floor $");
  FAILS (gsched_graph_add_param (the_graph, "gain", GSCHED_DOUBLE (2.5), ERROR), INVALID, "add the parameter first");

  OK (gsched_graph_add_param (whole, "gain", GSCHED_DOUBLE (2.5), ERROR));
  FAILS (gsched_graph_add_graph (whole, "part", the_graph, NULL, NULL, 0, ERROR), INVALID, "add the parameter first");

  /* One that a shape has is a length in any case. */
  OK (gsched_graph_expose (the_graph, "y", apply_chain (NULL, add_shape (), "Mul $ i64#2"), ERROR));
  OK (gsched_graph_add_param (the_graph, "h", GSCHED_INT (4), ERROR));
}

TEST (a_parameter_hides_no_length_whose_name_contains_its_own, ON_CPU)
{
  OK (gsched_graph_add_param (the_graph, "t", GSCHED_DOUBLE (0.5), ERROR));
  assert_shape (apply_chain (NULL, NULL, "ConstantOfShape shape=width; Shape $; Mul $ i64#2; ConstantOfShape $"),
                "width * 2");
}

TEST (a_parameter_in_a_shape_may_be_negative_or_a_fraction, ON_CPU)
{
  static const char *const lengths[] = {
    "h + max(shift, 0)",
    "min(h + 2, h + 2 + shift)",
    "(h + scale * 12) % 6",
    "(2 * h * scale + 1) / 2 + 2",
  };

  OK (gsched_graph_add_param (the_graph, "shift", GSCHED_INT (-2), ERROR));
  OK (gsched_graph_add_param (the_graph, "scale", GSCHED_TEXT ("0.5"), ERROR));
  for (gsize i = 0; i < G_N_ELEMENTS (lengths); i++)
    {
      GschedTensor *x = OK (gsched_graph_add_temporary (the_graph, NULL, "f32", STRINGS (lengths[i], "w"), ERROR));
      const char *name = quoted ("shape%zu", i);

      OK (gsched_graph_add_fill (the_graph, x, GSCHED_INT (1), NULL, ERROR));
      OK (gsched_graph_expose (the_graph, name, apply_chain (NULL, x, "Neg $; Shape $"), ERROR));
      assert_holds (output (run_with (the_graph, 5, 3), name), "5,3");
    }
}
