/* Seeded random graphs with nested loops and conditions give what a plain interpreter gives.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "plan/gsched-random.h"
#include "support/pictures.h"
#include "support/scripts.h"

#define N_SEEDS count_seeds (4, 200)
#define N_RUNS 3

typedef struct
{
  GschedKernel *decide;
  guint n_views;
  guint n_callbacks;
} Builder;

static gboolean
run_decide (GschedInvocation *invocation, gpointer data, GError **error)
{
  const guint32 *x = gsched_invocation_get_arg (invocation, 0, NULL);
  guint32 *y = gsched_invocation_get_arg (invocation, 1, NULL);

  *y = decide (*x, *(const guint32 *) gsched_invocation_get_params (invocation));
  return TRUE;
}

static GschedKernel *
make_decide (void)
{
  GschedKernel *shader = texel_kernel ("layout (binding = 0) buffer X { uint x[]; };"
                                       "layout (binding = 1) buffer Y { uint y[]; };"
                                       "layout (push_constant) uniform P { uint modulus; };",
                                       "y[0] = (x[0] * 0x9e3779b1u >> 16) % modulus;");

  return KEEP (gsched_kernel_with_func (shader, 1, run_decide, NULL, NULL, ERROR));
}

/* It reads x and y, and writes y. */
static gboolean
add_on_the_host (GschedMapping **args, gsize n_args, gpointer n_calls, GError **error)
{
  gsize size;
  const guint32 *x = gsched_mapping_get_memory (args[0], &size), *old = gsched_mapping_get_memory (args[1], NULL);
  guint32 *y = gsched_mapping_get_memory (args[2], NULL);

  for (gsize i = 0; i < size / sizeof *x; i++)
    y[i] = old[i] + x[i];
  ++*(guint *) n_calls;
  return TRUE;
}

static const char *
name_root (guint root)
{
  return quoted ("r%u", root);
}

/* With a @width of 0 it has one dimension. */
static const char *
name_part (Builder *self, Part part, guint width)
{
  const char *name = quoted ("v%u", self->n_views++);

  if (width > 0)
    view_of (name, name_root (part.root), part.offset, quoted ("%u %u", part.length / width, width));
  else if (part.length < script_roots[part.root].length)
    view (name, name_root (part.root), part.offset, part.length);
  else
    return name_root (part.root);
  return name;
}

static GschedTensor *
find_part (Builder *self, Part part)
{
  return part.length > 0 ? tensor (name_part (self, part, 0)) : NULL;
}

static void
pin (GschedOperation *operation, const Statement *statement)
{
  if (!g_str_equal (statement->device, "any"))
    OK (gsched_operation_set_device (operation, statement->device, ERROR));
}

static void
add_formula (Builder *self, const Statement *statement, const char *x, const char *y)
{
  const char *sum = quoted ("sum%u", self->n_views++);
  GschedTensor *args[] = { tensor (x), find_part (self, statement->scalar) };

  pin (OK (gsched_graph_add_operator (the_graph, "Add", args, 2, NULL, STRINGS (sum), NULL, ERROR)), statement);
  args[1] = tensor (sum);
  pin (OK (gsched_graph_add_operator (the_graph, "Mul", args, 2, NULL, STRINGS (y), NULL, ERROR)), statement);
}

static void
add_rectangle (const Statement *statement, const char *x, const char *y)
{
  const char *height = quoted ("%u", statement->size / ROW_LENGTH - 1);

  pin (OK (gsched_graph_add_rectangle_copy (the_graph, tensor (x), STRINGS ("1", "3"), tensor (y), STRINGS ("0", "5"),
                                            STRINGS (height, G_STRINGIFY (RECTANGLE_WIDTH)), NULL, ERROR)),
       statement);
}

static void
set_size (Builder *self, GschedOperation *kernel, const Statement *statement)
{
  OK (gsched_operation_set_size (kernel, STRINGS (quoted ("%u", statement->size)), ERROR));
  if (statement->scalar.length > 0)
    OK (gsched_operation_set_size_from (kernel, find_part (self, statement->scalar), ERROR));
}

static guint
choose_width (const Statement *statement)
{
  if (statement->verb == IMAGE_AFFINE || statement->verb == IMAGE_BUMP)
    return statement->number % 4 == 0 ? WORKGROUP / 2 : WORKGROUP;
  return statement->verb == RECTANGLE ? ROW_LENGTH : 0;
}

static void
add_plain_statement (Builder *self, const Statement *statement)
{
  const char *x = statement->x.length > 0 ? name_part (self, statement->x, choose_width (statement)) : NULL;
  const char *y = name_part (self, statement->y, choose_width (statement));
  const char *id = statement->device;
  guint32 number = statement->number;

  switch (statement->verb)
    {
    case FILL:
      node ("fill %s value=%u @%s", y, number, id);
      break;
    case COPY:
      node ("copy %s %s @%s", x, y, id);
      break;
    case AFFINE:
      set_size (self, node ("affine %s %s a=3 b=%u+n @%s", x, y, number, id), statement);
      break;
    case BUMP:
      set_size (self, node ("bump %s @%s", y, id), statement);
      break;
    case DECIDE:
      set_size (self, launch (self->decide, quoted ("%s %s modulus=%u @%s", x, y, number, id)), statement);
      break;
    case FORMULA:
      add_formula (self, statement, x, y);
      break;
    case IMAGE_AFFINE:
      launch (test_kernel ("image-affine"), quoted ("%s %s a=5 b=%u @%s", x, y, number, id));
      break;
    case IMAGE_BUMP:
      launch (test_kernel ("image-bump"), quoted ("%s a=1 b=0 @%s", y, id));
      break;
    case RECTANGLE:
      add_rectangle (statement, x, y);
      break;
    default:
      callback (quoted ("%s %s", x, y), y, add_on_the_host, &self->n_callbacks);
    }
}

static void
add_statements (Builder *self, const Statement *first, guint length)
{
  for (const Statement *at = first; at < first + length; at += 1 + at->n_then + at->n_else)
    if (at->verb == REPEAT)
      {
        const char *count = quoted ("%u%s", at->number, at->adds_n ? " + n" : "");
        GschedTensor *flag = find_part (self, at->scalar);

        OK (gsched_graph_begin_repeat (the_graph, count, flag, find_part (self, at->y), NULL, ERROR));
        add_statements (self, at + 1, at->n_then);
        OK (gsched_graph_end_repeat (the_graph, ERROR));
      }
    else if (at->verb == IF)
      {
        OK (gsched_graph_begin_if (the_graph, find_part (self, at->scalar), NULL, ERROR));
        add_statements (self, at + 1, at->n_then);
        if (at->n_else > 0)
          OK (gsched_graph_begin_else (the_graph, ERROR));
        add_statements (self, at + 1 + at->n_then, at->n_else);
        OK (gsched_graph_end_if (the_graph, ERROR));
      }
    else
      {
        add_plain_statement (self, at);
      }
}

static gboolean
is_written (const Script *script, guint root)
{
  for (guint i = 0; i < script->length; i++)
    if (script->statements[i].y.length > 0 && script->statements[i].y.root == root)
      return TRUE;
  return FALSE;
}

static void
build (Builder *self, const Script *script)
{
  static void (*const declare[]) (const char *, const char *) = { input_of, output_of, temporary_of };

  g_set_object (&the_graph, keep (gsched_graph_new ()));
  OK (gsched_graph_add_param (the_graph, "n", GSCHED_INT (2), ERROR));
  for (guint i = 0; i < N_ROOTS; i++)
    {
      const Root *root = &script_roots[i];

      if (root->role == TEMPORARY && !root->starts_as_zeros && !is_written (script, i))
        continue;
      declare[root->role](name_root (i), quoted ("%s %u", root->kind == BYTES ? "u8" : "u32", root->length));
      if (root->starts_as_zeros)
        OK (gsched_tensor_start_as_zeros (tensor (name_root (i)), ERROR));
    }
  add_statements (self, script->statements, script->length);
}

/* A third of the flags are false. */
static GschedBuffer *
feed_randomly (GschedPlan *plan, GschedRandom *random, guint index, guint32 *values)
{
  const Root *root = &script_roots[index];
  const char *dtype = root->kind == BYTES ? "u8" : "u32";
  GschedBuffer *buffer;

  for (guint i = 0; i < root->length; i++)
    {
      guint32 value = gsched_random_next (random);

      if (root->kind != ARRAY)
        value = value % 3 == 0 ? 0 : value % ROOT_LENGTH;
      if (root->kind == BYTES)
        ((guint8 *) values)[i] = value;
      else
        values[i] = value;
    }
  buffer = KEEP (gsched_buffer_new_from_bytes (the_context (), dtype, SHAPE (root->length),
                                               bytes_of (values, root->length * element_size (index)), ERROR));
  OK (gsched_plan_bind (plan, name_root (index), buffer, ERROR));
  return buffer;
}

typedef struct
{
  Memory memory;
  GschedBuffer *inputs[N_ROOTS];
  GschedRun *run;
} Trial;

static void
start_trial (Trial *trial, const Script *script, GschedPlan *plan, GschedRandom *random)
{
  trial->memory.n = gsched_random_below (random, 4);
  OK (gsched_plan_set_param (plan, "n", GSCHED_INT (trial->memory.n), ERROR));
  for (guint root = 0; root < N_ROOTS; root++)
    if (script_roots[root].role == INPUT)
      trial->inputs[root] = feed_randomly (plan, random, root, trial->memory.roots[root]);
  trial->run = submit (plan);
  script_interpret (script, &trial->memory);
}

static void
check_trial (const Trial *trial, const Script *script)
{
  finish (trial->run);
  for (guint root = 0; root < N_ROOTS; root++)
    {
      const guint8 *expected = (const guint8 *) trial->memory.roots[root], *got;
      RootRole role = script_roots[root].role;

      if (role == TEMPORARY)
        continue;
      got = contents (role == INPUT ? trial->inputs[root] : output (trial->run, name_root (root)));
      for (gsize i = 0; i < script_roots[root].length * element_size (root); i++)
        if (got[i] != expected[i])
          g_error ("With n = %u, byte %zu of r%u is %u, and should be %u, after\n%s", trial->memory.n, i, root, got[i],
                   expected[i], script_to_text (script));
    }
}

/* The runs have inputs and counts of their own, and are all in flight at once. */
static void
check_script (const Script *script, GschedKernel *decide_kernel, guint seed)
{
  g_autofree Trial *trials = g_new0 (Trial, N_RUNS);
  Builder builder = { .decide = decide_kernel };
  GschedRandom random = { seed };
  guint n_callbacks = 0;
  GschedPlan *plan;

  build (&builder, script);
  plan = compile ();
  for (guint i = 0; i < N_RUNS; i++)
    start_trial (&trials[i], script, plan, &random);
  for (guint i = 0; i < N_RUNS; i++)
    {
      check_trial (&trials[i], script);
      n_callbacks += trials[i].memory.n_callbacks;
    }
  g_assert_cmpuint (builder.n_callbacks, ==, n_callbacks);
}

/* Each test has seeds of its own. */
static void
check_seeds (const char *const *devices)
{
  guint first = g_str_hash (g_test_get_path ()) % 1000 * 1000;
  GschedKernel *decide_kernel = make_decide ();

  for (guint seed = first; seed < first + N_SEEDS; seed++)
    {
      g_autofree Script *script = script_invent (seed, devices, seed % 2);

      g_test_message ("Seed %u", seed);
      check_script (script, decide_kernel, seed);
    }
}

TEST (on_one_device, ON_EACH) { check_seeds (STRINGS (the_device)); }

TEST (across_devices, ON_TWINS) { check_seeds (STRINGS ("cpu", "gpu0", "gpu1", "any")); }

TEST (across_devices_that_share_memory, ONCE)
{
  the_flags |= GSCHED_DEBUG_TWIN;
  check_seeds (STRINGS ("cpu", "gpu0", "gpu1", "any"));
}

TEST (with_little_memory, ON_GPUS | ON_TWINS)
{
  the_memory_limit = 7 * sizeof (guint32[ROOT_LENGTH]);
  check_seeds (STRINGS ("gpu", "gpu", "gpu0", "cpu"));
}

TEST (one_node_at_a_time, ON_TWINS)
{
  the_flags |= GSCHED_DEBUG_SERIAL;
  check_seeds (STRINGS ("cpu", "gpu0", "gpu1"));
}
