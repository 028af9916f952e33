/* Loops of small kernels on the first GPU: with a flag, ended early, counted and cancelled.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include <math.h>

#include "areas.h"

#define LARGE_BOUND 1000000
#define FEW_ROUNDS 3
/* Where its data lies changes a chain's time by 10%, so the loops with a flag are averaged over this many buffers. */
#define N_PLACES 3
#define CANCEL_TARGET_US 50000

typedef enum
{
  UNROLLED,
  COUNTED,
  FLAGGED,
} Form;

/* Each run counts from zero, by one for each kernel. */
typedef struct
{
  guint n_rounds; /* after which the flag falls */
  GschedPlan *plan;
  GschedBuffer *counters;
} Loop;

static guint
count_many_rounds (void)
{
  return is_quick || is_software () ? 20 : 1000;
}

static void
add_round (GschedGraph *graph, GschedKernel *const kernels[2], GschedTensor **args, guint n_rounds)
{
  GschedOperation *operation;

  for (guint i = 0; i < LOOP_BODY - 1; i++)
    {
      operation = need (gsched_graph_add_kernel (graph, kernels[0], args, 1, NULL, &failure));
      MUST (gsched_operation_set_param (operation, "amount", GSCHED_INT (1), &failure));
    }
  operation = need (gsched_graph_add_kernel (graph, kernels[1], args, 2, NULL, &failure));
  MUST (gsched_operation_set_size (operation, (const char *[]){ G_STRINGIFY (GROUP), NULL }, &failure));
  MUST (gsched_operation_set_param (operation, "limit", GSCHED_INT ((gint64) n_rounds * LOOP_BODY), &failure));
}

static GschedGraph *
build (Form form, guint bound, guint n_rounds)
{
  g_autoptr (GBytes) add_spirv = add_one_spirv ();
  g_autoptr (GBytes) decide_spirv = add_and_decide_spirv ();
  g_autoptr (GschedKernel) add = need (gsched_kernel_new_from_spirv ("add-one", add_spirv, &failure));
  g_autoptr (GschedKernel) decide = need (gsched_kernel_new_from_spirv ("add-and-decide", decide_spirv, &failure));
  g_autofree char *count = g_strdup_printf ("%u", bound);
  GschedGraph *graph = gsched_graph_new ();
  GschedTensor *args[] = {
    need (gsched_graph_add_output (graph, "counters", "f32", (const char *[]){ G_STRINGIFY (GROUP), NULL }, &failure)),
    need (gsched_graph_add_temporary (graph, "flag", "u32", (const char *[]){ "1", NULL }, &failure)),
  };

  need (gsched_graph_add_fill (graph, args[0], GSCHED_INT (0), NULL, &failure));
  need (gsched_graph_add_fill (graph, args[1], GSCHED_INT (1), NULL, &failure));
  if (form == UNROLLED)
    {
      for (guint round = 0; round < bound; round++)
        add_round (graph, (GschedKernel *[]){ add, decide }, args, n_rounds);
      return graph;
    }
  need (gsched_graph_begin_repeat (graph, count, form == FLAGGED ? args[1] : NULL, NULL, NULL, &failure));
  add_round (graph, (GschedKernel *[]){ add, decide }, args, n_rounds);
  MUST (gsched_graph_end_repeat (graph, &failure));
  return graph;
}

static Loop *
loop_new (Form form, guint bound, guint n_rounds)
{
  g_autoptr (GschedGraph) graph = build (form, bound, n_rounds);
  Loop *loop = g_new0 (Loop, 1);

  loop->n_rounds = n_rounds;
  loop->plan = need (gsched_context_compile (the_context (), graph, NULL, NULL, &failure));
  loop->counters = need (gsched_buffer_new (the_context (), "f32", (gint64[]){ GROUP }, 1, &failure));
  MUST (gsched_plan_bind (loop->plan, "counters", loop->counters, &failure));
  return loop;
}

static void
loop_free (Loop *loop)
{
  g_object_unref (loop->plan);
  g_object_unref (loop->counters);
  g_free (loop);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Loop, loop_free)

static void
check_count (float count, guint n_rounds, const char *maker)
{
  if (count != (float) n_rounds * LOOP_BODY)
    g_error ("%s ran %g kernels in a loop of %u rounds", maker, count, n_rounds);
}

static void
check_loop (const Loop *loop)
{
  g_autofree float *values = need (gsched_buffer_read_floats (loop->counters, &(gsize){ 0 }, NULL, &failure));

  for (guint i = 0; i < GROUP; i++)
    check_count (values[i], loop->n_rounds, "gsched");
}

static void
replay (gpointer loop)
{
  await (gsched_plan_submit (((Loop *) loop)->plan, &failure));
}

static void
check_by_hand (const HandLoop *loop, guint n_rounds)
{
  ByHand *device = the_gpu ()->by_hand;
  HandBuffer host = by_hand_allocate (device, loop->counters.size, TRUE);
  HandWork copy = by_hand_copy (device, HAND_COMPUTE, &loop->counters, &host);

  by_hand_run_blocking (&copy);
  check_count (*(const float *) host.mapped, n_rounds, "Vulkan by hand");
  by_hand_free (device, &host);
}

static void
reset_cuda (gpointer work)
{
  cuda_take_count ();
}

/* Adds a share of its times to @means: a large bound, an exact one, Vulkan and CUDA. @cuda may be NULL. */
static void
race_flagged (Contender means[4], GPtrArray *held, const HandLoop *hand_loop, CudaWork *cuda)
{
  guint n_rounds = count_many_rounds ();
  Loop *loops[] = { loop_new (FLAGGED, LARGE_BOUND, n_rounds), loop_new (FLAGGED, n_rounds, n_rounds) };
  HandWork by_hand = by_hand_loop (the_gpu ()->by_hand, hand_loop, n_rounds);
  Contender all[] = { { NULL, replay, loops[0] },
                      { NULL, replay, loops[1] },
                      { NULL, by_hand_run_spinning, &by_hand },
                      { NULL, cuda != NULL ? cuda_replay : NULL, cuda, reset_cuda } };

  race (all, G_N_ELEMENTS (all), 10);
  for (gsize i = 0; i < G_N_ELEMENTS (all); i++)
    means[i].median_us += all[i].median_us / N_PLACES;
  for (gsize i = 0; i < G_N_ELEMENTS (loops); i++)
    {
      check_loop (loops[i]);
      g_ptr_array_add (held, loops[i]);
    }
  check_by_hand (hand_loop, n_rounds);
  if (cuda != NULL)
    check_count (cuda_take_count (), n_rounds, "CUDA");
}

static void
compare_flagged (void)
{
  g_autoptr (GPtrArray) held = g_ptr_array_new_with_free_func ((GDestroyNotify) loop_free);
  Contender means[] = { { "A loop that its flag ends" },
                        { "A loop with a flag that its bound ends" },
                        { "Vulkan by hand" },
                        { "CUDA's WHILE node" } };
  CudaWork cuda = { .count = count_many_rounds () * LOOP_BODY, .width = 1 };
  gboolean has_cuda = the_gpu ()->has_cuda && cuda_build_loop (&cuda);
  ByHand *device = the_gpu ()->by_hand;
  HandLoop hand_loops[N_PLACES];

  for (guint i = 0; i < N_PLACES; i++)
    {
      hand_loops[i] = (HandLoop){ .counters = by_hand_allocate (device, GROUP * sizeof (float), FALSE),
                                  .flag = by_hand_allocate (device, sizeof (guint32), FALSE),
                                  .sizes = by_hand_allocate (device, 4 * sizeof (guint32), FALSE) };
      race_flagged (means, held, &hand_loops[i], has_cuda ? &cuda : NULL);
    }
  report (&means[0], &means[2], 1.15);
  report (&means[1], &means[2], 1.15);
  remark ("  A kernel takes %.2f us, and %.2f by hand", means[0].median_us / cuda.count,
          means[2].median_us / cuda.count);
  if (has_cuda)
    {
      remark ("  With %s it takes %.2f us, a ratio of %.2f", means[3].name, means[3].median_us / cuda.count,
              means[0].median_us / means[3].median_us);
      cuda_forget (&cuda);
    }
  for (guint i = 0; i < N_PLACES; i++)
    {
      by_hand_free (device, &hand_loops[i].counters);
      by_hand_free (device, &hand_loops[i].flag);
      by_hand_free (device, &hand_loops[i].sizes);
    }
}

/* Both count in one buffer, so that its place favours neither. */
static void
compare_with_unrolled (const char *name, Loop *loop, guint n_samples, double target)
{
  g_autoptr (Loop) unrolled = loop_new (UNROLLED, loop->n_rounds, loop->n_rounds);
  Contender all[] = { { name, replay, loop }, { "its rounds unrolled", replay, unrolled } };

  replay (unrolled);
  check_loop (unrolled);
  replay (loop);
  check_loop (loop);
  MUST (gsched_plan_bind (unrolled->plan, "counters", loop->counters, &failure));
  race (all, G_N_ELEMENTS (all), n_samples);
  report (&all[0], &all[1], target);
}

typedef struct
{
  Loop *endless;
  Loop *next; /* writes the same buffer, so it ends only once the device has stopped the other */
  GschedRun *run;
  guint n_starts;
  double longest_us;
} Cancelling;

/* The delay varies, so that the cancellation meets each phase of a submission. */
static void
start_endless (gpointer data)
{
  Cancelling *self = data;

  self->run = need (gsched_plan_submit (self->endless->plan, &failure));
  g_usleep (30000 + self->n_starts++ * 7919 % 30000);
}

static void
cancel_endless (gpointer data)
{
  Cancelling *self = data;
  g_autoptr (GschedRun) run = g_steal_pointer (&self->run);
  g_autoptr (GError) error = NULL;
  double start_us = now_us ();

  gsched_run_cancel (run);
  gsched_event_wait (GSCHED_EVENT (run), NULL, &error);
  if (!g_error_matches (error, G_IO_ERROR, G_IO_ERROR_CANCELLED))
    g_error ("A cancelled loop gave %s", error != NULL ? error->message : "no error");
  replay (self->next);
  self->longest_us = fmax (self->longest_us, now_us () - start_us);
}

static void
compare_cancelling (const char *name, Form form)
{
  g_autoptr (Loop) endless = loop_new (form, LARGE_BOUND, LARGE_BOUND);
  g_autoptr (Loop) next = loop_new (UNROLLED, FEW_ROUNDS, FEW_ROUNDS);
  g_autoptr (Loop) finite = loop_new (form, count_many_rounds (), count_many_rounds ());
  g_autofree char *baseline = g_strdup_printf ("%u of its rounds", finite->n_rounds);
  Cancelling cancelling = { .endless = endless, .next = next };
  Contender all[] = { { name, cancel_endless, &cancelling, start_endless }, { baseline, replay, finite } };

  MUST (gsched_plan_bind (endless->plan, "counters", next->counters, &failure));
  replay (next);
  race (all, G_N_ELEMENTS (all), 10);
  check_loop (next);
  check_loop (finite);
  report (&all[0], &all[1], CANCEL_TARGET_US / all[1].median_us);
  remark ("  The longest took %.1f ms", cancelling.longest_us / 1000);
}

void
bench_loops (void)
{
  g_autoptr (Loop) brief = loop_new (FLAGGED, LARGE_BOUND, FEW_ROUNDS);
  g_autoptr (Loop) counted = loop_new (COUNTED, count_many_rounds (), count_many_rounds ());

  compare_flagged ();
  compare_with_unrolled ("A loop that ends after 3 of a million", brief, 200, 5);
  compare_with_unrolled ("A counted loop", counted, 20, 1.1);
  compare_cancelling ("Cancelling a loop with a flag", FLAGGED);
  compare_cancelling ("Cancelling a counted loop", COUNTED);
}
