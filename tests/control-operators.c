/* Operators in loops and conditions, which folding and fusion must not change the meaning of.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "api/gsched-plan-private.h"
#include "support/operators.h"
#include "support/words.h"

#define CONSTANT(name, dtype, values)                                                                                  \
  "{'op': 'Constant', 'results': ['" name "'], 'attributes': {'dtype': '" dtype "', 'value': " values "}}"
#define OP(op, args, result) "{'op': '" op "', 'args': [" args "], 'results': ['" result "']}"
#define RESHAPE(from, to)                                                                                              \
  "{'op': 'Reshape', 'args': ['" from "'], 'results': ['" to "'], 'attributes': {'shape': [-1]}}"
#define REPEAT(count, body) "{'repeat': " count ", 'nodes': [" body "]}"

/* The output y starts as 1, 2, 3, 4. It gets those in a loop, so that what follows cannot fold them. */
static GschedGraph *
load (const char *nodes, GError **error)
{
  return gsched_graph_new_from_json (
      quoted (
          "{'gsched': 1, 'tensors': {'y': {'dtype': 'f32', 'shape': [4], 'role': 'output'}}, 'nodes': [%s, %s, %s]}",
          REPEAT ("1", CONSTANT ("y", "f32", "[1, 2, 3, 4]")), CONSTANT ("one", "f32", "1"), nodes),
      NULL, error);
}

/* Checks y after each of two runs, and returns the number of the plan's kernels. */
static guint
check (const char *nodes, const char *expected)
{
  guint n_kernels = 0;
  GschedPlan *plan;

  g_set_object (&the_graph, keep (OK (load (nodes, ERROR))));
  pin_all (the_device);
  plan = compile ();
  for (int i = 0; i < 2; i++)
    assert_holds (output (run (plan), "y"), expected);
  GSCHED_EACH (action, &plan->compilation->program->actions)
    n_kernels += action->n_parts > 0 && action->kind == GSCHED_COMMAND_KERNEL;
  return n_kernels;
}

/* clang-format off */

TEST (a_formula_updates_its_state_with_one_kernel, ON_CPU | ON_GPU)
{
  g_assert_cmpuint (check (REPEAT ("3", OP ("Add", "'y', 'one'", "y")), "4,5,6,7"), ==, 1);
  g_assert_cmpuint (check (REPEAT ("2", OP ("Mul", "'y', 'y'", "a") ","
                                        OP ("Add", "'a', 'y'", "b") ","
                                        OP ("Identity", "'b'", "y")), "6,42,156,420"), ==, 1);
}

TEST (a_formula_that_reads_its_neighbours_is_not_done_in_place, ON_CPU | ON_GPU)
{
  check (REPEAT ("2", "{'op': 'Slice', 'args': ['y'], 'results': ['back'],"
                      " 'attributes': {'starts': -1, 'ends': -5, 'steps': -1}},"
                      OP ("Add", "'back', 'one'", "y")), "3,4,5,6");
  check (REPEAT ("2", OP ("ReduceSum", "'y'", "sum") "," OP ("Add", "'y', 'sum'", "y")), "61,62,63,64");
}

TEST (what_was_read_before_a_write_keeps_its_value, ON_CPU | ON_GPU)
{
  check (RESHAPE ("y", "old") "," REPEAT ("3", OP ("Add", "'y', 'old'", "y")), "4,8,12,16");
  check (REPEAT ("2", RESHAPE ("y", "old") ","
                      OP ("Neg", "'y'", "minus") ","
                      OP ("Add", "'y', 'one'", "y") ","
                      OP ("Mul", "'old', 'minus'", "product") ","
                      OP ("Add", "'y', 'product'", "y")), "1,-1,-29,-131");
}

TEST (a_constant_that_a_block_overwrites_is_not_folded, ON_CPU | ON_GPU)
{
  check (CONSTANT ("c", "i32", "1") ","
         REPEAT ("3", OP ("Add", "'c', 'c'", "twice") "," OP ("Identity", "'twice'", "c")) ","
         "{'op': 'Cast', 'args': ['c'], 'results': ['f'], 'attributes': {'to': 'f32'}},"
         OP ("Mul", "'y', 'f'", "y"), "8,16,24,32");
  check (CONSTANT ("no", "i32", "0") ","
         CONSTANT ("c", "f32", "2") ","
         "{'if': 'no', 'nodes': [" CONSTANT ("c", "f32", "5") "], 'else': [" OP ("Add", "'c', 'one'", "c") "]},"
         REPEAT ("0", CONSTANT ("c", "f32", "7")) ","
         OP ("Add", "'c', 'one'", "d") ","
         OP ("Mul", "'y', 'd'", "y"), "4,8,12,16");
}

TEST (a_result_of_a_loop_that_runs_no_round_is_zeros, ON_CPU | ON_GPU)
{
  check (REPEAT ("0", CONSTANT ("c", "f32", "7") "," RESHAPE ("y", "same")) ","
         OP ("Add", "'y', 'c'", "a") ","
         OP ("Add", "'a', 'same'", "y"), "1,2,3,4");
}

TEST (nothing_is_fused_across_the_edge_of_a_block, ON_CPU)
{
  g_assert_cmpuint (check (OP ("Neg", "'y'", "a") ","
                           REPEAT ("2", OP ("Add", "'a', 'one'", "b")) ","
                           OP ("Abs", "'b'", "y"), "0,1,2,3"), ==, 3);
}

TEST (a_result_may_be_a_flag, ON_CPU | ON_GPU)
{
  /* The loop counts the smallest element down to 0, and the condition tells its last round from the others. */
  check (OP ("Add", "'y', 'y'", "y") ","
         OP ("Neg", "'y'", "minus") ","
         OP ("ReduceMax", "'minus'", "left") ","
         "{'repeat': 100, 'while': 'left', 'nodes': ["
           OP ("Add", "'left', 'one'", "left") ","
           OP ("Abs", "'left'", "more") ","
           "{'if': 'more', 'nodes': [" OP ("Add", "'y', 'one'", "y") "], 'else': [" OP ("Neg", "'y'", "y") "]}]}",
         "-3,-5,-7,-9");
}

TEST (a_loop_may_use_a_shape_and_not_change_it, ONCE)
{
#define SHAPE_IN_LOOP(more)                                                                                            \
  CONSTANT ("s", "i64", "[2, 2]") "," REPEAT ("2", OP ("Reshape", "'y', 's'", "square") more)

  keep (OK (load (SHAPE_IN_LOOP () "," CONSTANT ("s", "i64", "[4, 1]"), ERROR)));
  FAILS (load (SHAPE_IN_LOOP ("," CONSTANT ("s", "i64", "[4, 1]")), ERROR), UNSUPPORTED, "It writes “s”");
}

/* clang-format on */

TEST (a_result_may_be_a_count, ON_CPU | ON_GPU)
{
  GschedTensor *count = apply_text (NULL, NULL, "Constant dtype=i32 value=0");
  GschedTensor *step = apply_text (NULL, NULL, "Constant dtype=i32 value=64");
  const guint32 *y;

  /* Each round reaches one more workgroup. */
  outputs ("y", 256);
  OK (gsched_graph_begin_repeat (the_graph, "3", NULL, NULL, NULL, ERROR));
  OK (gsched_graph_add_operator (the_graph, "Add", (GschedTensor *[]){ count, step }, 2, NULL,
                                 STRINGS (gsched_tensor_get_name (count)), NULL, ERROR));
  OK (gsched_operation_set_size_from (node ("bump y"), apply ("Abs", count, NULL), ERROR));
  OK (gsched_graph_end_repeat (the_graph, ERROR));

  y = contents (output (run (compile ()), "y"));
  for (guint i = 0; i < 256; i++)
    g_assert_cmpuint (y[i], ==, 3 - i / 64);
}
