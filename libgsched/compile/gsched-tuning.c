/* Makes two kinds of choice, from drafts: compilations that never run.
 *
 *   1. A kernel's shader, such as its tile. The first draft is planned, to see which operators go to the GPU.
 *   2. The parts into which a product's sums are cut. That changes which kernels there are, so each candidate gets a
 *      draft, in which all open products use it. An operator then costs what its kernels do with their best shaders.
 *
 * A choice holds its time, so no kernel is timed twice, and tuning that ran out of time goes on where it stopped.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "compile/gsched-tuning.h"

#include <gio/gio.h>
#include <math.h>

#include "codegen/glsl/gsched-glsl-shader.h"
#include "codegen/gsched-product-cuts.h"
#include "compile/gsched-expansion.h"
#include "compile/gsched-kernel-timing.h"
#include "compile/gsched-listing.h"
#include "compile/gsched-planning.h"

/* No kernel or draft is begun after this. */
#define MAX_TUNING_US 60e6
/* The default stays unless another candidate beats it by more than noise. */
#define MIN_GAIN 1.03

/* With these, the kernels or their times are not those of an ordinary run. */
#define MISLEADING_FLAGS                                                                                               \
  (GSCHED_DEBUG_UNFUSED | GSCHED_DEBUG_SERIAL | GSCHED_DEBUG_NAN | GSCHED_DEBUG_PRINTF | GSCHED_DEBUG_BOUNDS)

/* A product on the GPU whose cut is still to be chosen. */
typedef struct
{
  const GschedOpenCut *cut;
  double times_us[GSCHED_N_CUT_CANDIDATES]; /* of its operator */
} CutTimes;

typedef struct
{
  GschedEngine *engine;
  GschedGraphDef *graph;
  const GschedCompileRequest *request;
  double deadline_us;
  GschedDeviceState *device;
  GschedChoices *choices; /* the device's */
  GSCHED_VECTOR (CutTimes) cuts;
  gboolean has_chosen;
} Tuner;

static gboolean
wants_tuning (const GschedEngine *engine, const GschedGraphDef *graph, const GschedCompileRequest *request)
{
  if (request->effort != GSCHED_EFFORT_MAX || request->model != NULL || (engine->debug & MISLEADING_FLAGS))
    return FALSE;

  /* A kernel that compiles a graph cannot wait for the GPU. */
  return !gsched_thread_is_ours () && gsched_graph_has_operators (graph);
}

static gboolean
must_stop (const Tuner *tuner)
{
  return g_cancellable_is_cancelled (tuner->request->cancellable) || gsched_now_us () > tuner->deadline_us;
}

static GschedCompilation *
make_draft (const Tuner *tuner, GschedCutTrial *trial)
{
  GschedCompileRequest request = *tuner->request;

  request.effort = GSCHED_EFFORT_DEFAULT;
  request.keeps_ir = TRUE;
  request.trial = trial;
  return gsched_compilation_resolve (tuner->engine, tuner->graph, &request, NULL);
}

/* Remembers the fastest candidate, and returns its time. */
static double
choose (Tuner *tuner, guint64 key, const double *times_us, guint n_candidates)
{
  guint best = 0;

  for (guint index = 1; index < n_candidates; index++)
    if (times_us[index] < times_us[best] && times_us[index] * MIN_GAIN < times_us[0])
      best = index;
  if (isinf (times_us[best]))
    return INFINITY;

  g_debug ("Tuned %016" G_GINT64_MODIFIER "x: candidate %u of %u takes %.1f µs, and the default %.1f", key, best,
           n_candidates, times_us[best], times_us[0]);
  gsched_choices_add (tuner->choices,
                      (GschedChoice){ .key = key, .candidate = best, .time_us = (float) times_us[best] });
  tuner->has_chosen = TRUE;
  return times_us[best];
}

/* Shaders */

/* Returns the time of the kernel's best shader, or infinity. One that has no other is timed only if @needs_time. */
static double
tune_kernel (Tuner *tuner, const GschedCompilation *draft, GschedKernelIr *ir, gboolean needs_time)
{
  const GschedTarget *target = &draft->listing->target;
  g_auto (GschedGlslShader) shader = { 0 };
  g_autofree double *times_us = NULL;
  g_autoptr (GError) error = NULL;
  GschedTimingRequest request;
  GschedChoice known;

  gsched_glsl_shader_init_candidate (&shader, ir, target, 0);
  if (shader.text == NULL || (shader.n_candidates == 1 && !needs_time))
    return INFINITY;

  request = (GschedTimingRequest){
    .engine = tuner->engine,
    .device = tuner->device,
    .target = target,
    .ir = ir,
    .key = gsched_glsl_shader_hash (&shader),
    .n_candidates = shader.n_candidates,
    .cancellable = tuner->request->cancellable,
  };
  if (gsched_choices_find (tuner->choices, request.key, &known))
    return known.time_us;
  if (must_stop (tuner))
    return INFINITY;

  times_us = g_new (double, request.n_candidates);
  if (gsched_time_candidates (&request, times_us, &error))
    return choose (tuner, request.key, times_us, request.n_candidates);
  g_debug ("A kernel is not tuned: %s", error->message);
  return INFINITY;
}

/* By node: whether it is a kernel that the draft's schedule has on the GPU. */
static guint8 *
find_nodes_on_device (const Tuner *tuner, const GschedCompilation *draft)
{
  guint8 *is_there = g_malloc0 (draft->program->actions.len + 1);

  GSCHED_EACH (step, &draft->schedule->steps)
    if (step->kind == GSCHED_STEP_NODE && gsched_queue_device (step->queue) == tuner->device->index)
      is_there[step->node] = draft->program->actions.data[step->node].kind == GSCHED_COMMAND_KERNEL;
  return is_there;
}

/* Cuts */

static gboolean
does_work_of (const GschedProgram *program, guint32 node, const char *operator_name)
{
  const GschedAction *action = &program->actions.data[node];

  for (guint32 i = 0; i < action->n_parts; i++)
    if (g_str_equal (program->parts.data[action->first_part + i], operator_name))
      return TRUE;
  return FALSE;
}

static double
time_operator (Tuner *tuner, const GschedCompilation *draft, const char *name)
{
  double time_us = 0;

  GSCHED_EACH (kernel, &draft->listing->kernels)
    {
      gboolean is_copy = draft->program->actions.data[kernel->node].kind != GSCHED_COMMAND_KERNEL;

      if (!is_copy && does_work_of (draft->program, kernel->node, name))
        time_us += tune_kernel (tuner, draft, kernel->ir, TRUE);
    }
  return time_us;
}

/* Of equal products, the first stands for all. */
static void
add_cut (Tuner *tuner, const GschedOpenCut *cut)
{
  CutTimes timed = { .cut = cut };

  GSCHED_EACH (earlier, &tuner->cuts)
    if (earlier->cut->key == cut->key)
      return;
  for (guint index = 0; index < GSCHED_N_CUT_CANDIDATES; index++)
    timed.times_us[index] = INFINITY;
  gsched_vector_push (&tuner->cuts, timed);
}

static void
time_cuts (Tuner *tuner, guint candidate)
{
  g_auto (GschedCutTrial) trial = { .candidate = candidate };
  g_autoptr (GschedCompilation) draft = NULL;

  GSCHED_EACH (timed, &tuner->cuts)
    {
      if (!(timed->cut->candidates & GSCHED_BIT (candidate)))
        continue;
      if (draft == NULL && !must_stop (tuner))
        draft = make_draft (tuner, &trial);
      if (draft == NULL)
        return;
      timed->times_us[candidate] = time_operator (tuner, draft, timed->cut->operator_name);
    }
}

static void
choose_cuts (Tuner *tuner)
{
  for (guint candidate = 1; candidate < GSCHED_N_CUT_CANDIDATES; candidate++)
    time_cuts (tuner, candidate);

  /* Cuts whose candidates have not all been timed are left for the next time. */
  if (must_stop (tuner))
    return;
  GSCHED_EACH (timed, &tuner->cuts)
    if (!isinf (timed->times_us[0]))
      choose (tuner, timed->cut->key, timed->times_us, GSCHED_N_CUT_CANDIDATES);
}

/* The whole */

/* Tunes the shaders of the draft, and times the default of each open cut. */
static void
tune_first_draft (Tuner *tuner, const GschedCompilation *draft, const GschedCutTrial *trial)
{
  g_autofree guint8 *is_on_device = find_nodes_on_device (tuner, draft);

  GSCHED_EACH (kernel, &draft->listing->kernels)
    {
      if (!is_on_device[kernel->node])
        continue;
      tune_kernel (tuner, draft, kernel->ir, FALSE);
      GSCHED_EACH (cut, &trial->open_cuts)
        if (does_work_of (draft->program, kernel->node, cut->operator_name))
          add_cut (tuner, cut);
    }
  GSCHED_EACH (timed, &tuner->cuts)
    timed->times_us[0] = time_operator (tuner, draft, timed->cut->operator_name);
}

gboolean
gsched_tune (GschedEngine *engine, GschedGraphDef *graph, const GschedCompileRequest *request, GError **error)
{
  Tuner tuner = { .engine = engine, .graph = graph, .request = request };
  g_auto (GschedCutTrial) trial = { 0 };
  g_autoptr (GschedCompilation) draft = NULL;

  if (!wants_tuning (engine, graph, request))
    return TRUE;

  draft = make_draft (&tuner, &trial);
  if (draft != NULL && draft->listing->target.choices != NULL && draft->run_error == NULL &&
      gsched_compilation_plan (draft, request->cancellable, NULL))
    {
      tuner.choices = draft->listing->target.choices;
      tuner.device = gsched_engine_get_device (engine, tuner.choices - engine->choices);
      tuner.deadline_us = gsched_now_us () + MAX_TUNING_US;
      tune_first_draft (&tuner, draft, &trial);
      choose_cuts (&tuner);
    }

  if (tuner.has_chosen)
    {
      gsched_choices_save (tuner.choices, tuner.device->adapter->identity);
      gsched_pool_trim (gsched_memory_manager_get_own_pool (engine->memory, tuner.device));
    }
  gsched_vector_clear (&tuner.cuts);
  return !g_cancellable_set_error_if_cancelled (request->cancellable, error);
}
