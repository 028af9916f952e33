/* Decides whether a filter runs in tiles, compiles it, and submits it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "filter/gsched-stage.h"

#include <math.h>

#include "api/gsched-context.h"
#include "api/gsched-plan-options.h"
#include "api/gsched-plan.h"
#include "api/gsched-run-options.h"
#include "tile/gsched-tile-spans.h"

/* An export of 24 megapixels then has some 25 tiles, for its progress and to stop at. */
#define SHADER_TILE_LENGTH 1024
/* A layer of 64 channels then takes 64 MiB. */
#define MODEL_TILE_LENGTH 512
/* A model does not say how far it looks. Upscalers and denoisers take little from beyond this. */
#define MODEL_OVERLAP 32
/* The strides of a model's layers multiply to a divisor of this. */
#define MODEL_TILE_STEP 32
/* Up to full HD a model runs in one piece, unless it is exported. */
#define MAX_UNTILED_MODEL_PIXELS (1 << 21)

typedef struct
{
  int overlap; /* -1 if it is not known */
  gboolean is_needed;
  gboolean is_preferred;
} Tiling;

/* -1 if it is not stated. */
static int
find_overlap (const GschedStageWork *work)
{
  const GschedStageSpec *spec = &work->spec;
  g_autoptr (GHashTable) numbers = NULL;
  const GschedNumber *stated;
  gsize rank;

  if (spec->settings.overlap >= 0 || !gsched_graph_has_param (spec->def->graph, GSCHED_PARAM_TILE_OVERLAP))
    return spec->settings.overlap;

  numbers = gsched_filter_layout_complete_numbers (&spec->layout, work->numbers,
                                                   gsched_buffer_get_shape (spec->picture, &rank));
  stated = g_hash_table_lookup (numbers, GSCHED_PARAM_TILE_OVERLAP);
  if (stated == NULL)
    return -1;
  return (int) fmin (fmax (ceil (gsched_number_to_double (*stated)), 0), G_MAXINT);
}

static gboolean
choose_tiling (const GschedStageWork *work, Tiling *tiling, GError **error)
{
  const GschedStageSpec *spec = &work->spec;
  gint64 n_pixels = 1;
  int model_overlap = MODEL_OVERLAP;

  *tiling = (Tiling){ 0 };
  for (guint side = 0; side < GSCHED_N_SIDES; side++)
    {
      gint64 length = gsched_picture_get_length (spec->picture, side);
      gint64 fixed = spec->layout.in.fixed[side];

      n_pixels *= length;
      tiling->is_needed |= fixed > 0 && length > fixed;
      if (fixed > 0)
        model_overlap = (int) MIN (model_overlap, fixed / 8);
    }

  tiling->overlap = find_overlap (work);
  if (tiling->overlap < 0 && spec->def->is_model)
    tiling->overlap = model_overlap;
  if (tiling->overlap < 0 && tiling->is_needed)
    return gsched_fail (error, INVALID,
                        "The picture is larger than the filter's fixed size, and tiles need an overlap");

  tiling->is_preferred = work->kind == GSCHED_RENDER_EXPORT;
  tiling->is_preferred |= spec->def->is_model && n_pixels > MAX_UNTILED_MODEL_PIXELS;
  return TRUE;
}

/* Options */

typedef gboolean (*SetFunc) (gpointer options, const char *name, gconstpointer value, GError **error);

static gboolean
set_inputs (const GschedStageSpec *spec, SetFunc set, gpointer options, GError **error)
{
  GSCHED_EACH (each, &spec->def->graph->def->tensors)
    if (gsched_filter_def_is_further_input (spec->def, *each))
      {
        gboolean is_picture = gsched_filter_def_is_further_picture (spec->def, *each);
        g_autofree char *name =
            g_strconcat (is_picture ? GSCHED_STAGE_PICTURE_PREFIX : GSCHED_STAGE_PREFIX, (*each)->name, NULL);

        if (!set (options, name, g_hash_table_lookup (spec->inputs, (*each)->name), error))
          return FALSE;
      }
  return set (options, GSCHED_STAGE_INPUT, spec->picture, error);
}

static gboolean
set_number (SetFunc set, gpointer options, const char *own_name, const GschedNumber *number, GError **error)
{
  g_autofree char *name = g_strconcat (GSCHED_STAGE_PREFIX, own_name, NULL);
  g_auto (GValue) value = G_VALUE_INIT;

  g_value_take_string (g_value_init (&value, G_TYPE_STRING), gsched_number_to_string (*number));
  return set (options, name, &value, error);
}

static gboolean
is_same_number (const GschedNumber *a, const GschedNumber *b)
{
  return b != NULL && a->kind == b->kind && a->u == b->u;
}

gboolean
gsched_numbers_are_equal (GHashTable *a, GHashTable *b)
{
  GHashTableIter iter;
  gpointer name, number;

  for (g_hash_table_iter_init (&iter, a); g_hash_table_iter_next (&iter, &name, &number);)
    if (!is_same_number (number, g_hash_table_lookup (b, name)))
      return FALSE;
  return g_hash_table_size (a) == g_hash_table_size (b);
}

/* Sets those that differ from the @known ones, which may be NULL. */
static gboolean
set_numbers (GHashTable *numbers, GHashTable *known, SetFunc set, gpointer options, GError **error)
{
  GHashTableIter iter;
  gpointer name, number;

  for (g_hash_table_iter_init (&iter, numbers); g_hash_table_iter_next (&iter, &name, &number);)
    {
      gboolean is_known = known != NULL && is_same_number (number, g_hash_table_lookup (known, name));

      if (!is_known && !set_number (set, options, name, number, error))
        return FALSE;
    }
  return TRUE;
}

static gboolean
set_plan_input (gpointer options, const char *name, gconstpointer buffer, GError **error)
{
  return gsched_plan_options_set_input (options, name, (GschedBuffer *) buffer, error);
}

static gboolean
set_plan_param (gpointer options, const char *name, gconstpointer value, GError **error)
{
  return gsched_plan_options_set_param (options, name, value, error);
}

static gboolean
set_run_input (gpointer options, const char *name, gconstpointer buffer, GError **error)
{
  return gsched_run_options_bind (options, name, (GschedBuffer *) buffer, error);
}

static gboolean
set_run_param (gpointer options, const char *name, gconstpointer value, GError **error)
{
  return gsched_run_options_set_param (options, name, value, error);
}

/* A plan evaluates defaults only when it is compiled. So a run sets those with expressions again, in order. */
static gboolean
set_followers (const GschedStage *self, GHashTable *numbers, GschedRunOptions *options, GError **error)
{
  GSCHED_EACH (param, &self->graph->def->params)
    {
      g_auto (GValue) value = G_VALUE_INIT;

      if (!g_str_has_prefix (param->name, GSCHED_STAGE_PREFIX) || !gsched_value_has_names (&param->value) ||
          g_hash_table_contains (numbers, param->name + strlen (GSCHED_STAGE_PREFIX)))
        continue;
      g_value_take_boxed (g_value_init (&value, G_TYPE_STRV), gsched_value_to_texts (&param->value));
      if (!gsched_run_options_set_param (options, param->name, &value, error))
        return FALSE;
    }
  return TRUE;
}

static gboolean
set_run_params (const GschedStage *self, GHashTable *numbers, GschedRunOptions *options, GError **error)
{
  if (gsched_numbers_are_equal (numbers, self->compiled_numbers))
    return TRUE;
  if (!set_numbers (numbers, self->compiled_numbers, set_run_param, options, error))
    return FALSE;
  return set_followers (self, numbers, options, error);
}

/* With a @usual_length of 0 they are as large as the memory allows. */
static gboolean
set_tiles (const GschedStageSpec *spec, int overlap, gint64 usual_length, GschedPlanOptions *options, GError **error)
{
  gboolean has_fixed_side = spec->layout.in.fixed[GSCHED_DOWN] > 0 || spec->layout.in.fixed[GSCHED_ACROSS] > 0;

  gsched_plan_options_set_tile_overlap (options, overlap);
  if (spec->def->is_model && !has_fixed_side)
    gsched_plan_options_set_tile_step (options, MODEL_TILE_STEP);

  for (guint side = 0; side < GSCHED_N_SIDES; side++)
    {
      gint64 fixed = spec->layout.in.fixed[side];
      gint64 length = fixed > 0 ? fixed - 2 * (gint64) overlap : usual_length;

      if (fixed >= gsched_picture_get_length (spec->picture, side))
        continue;
      if (fixed > 0 && length <= 0)
        return gsched_fail (error, INVALID, "An overlap of %d leaves nothing of a tile of %" PRId64, overlap, fixed);
      if (!gsched_plan_options_set_tile (options, gsched_get_side_name (side), length, error))
        return FALSE;
    }
  return TRUE;
}

/* Compiling */

/* With an @overlap of -1 it has no tiles. */
static GschedPlan *
compile (const GschedStage *self, const GschedStageWork *work, int overlap, gint64 tile_length, GError **error)
{
  g_autoptr (GschedPlanOptions) options = gsched_plan_options_new ();
  const GschedStageSpec *spec = &work->spec;

  gsched_plan_options_set_precision (options, spec->settings.precision);
  gsched_plan_options_set_incremental (options, overlap < 0 && work->kind == GSCHED_RENDER_PREVIEW &&
                                                    spec->def->graph->def->params.len > 0);
  if (overlap >= 0 && !set_tiles (spec, overlap, tile_length, options, error))
    return NULL;
  if (!set_inputs (spec, set_plan_input, options, error) ||
      !set_numbers (work->numbers, NULL, set_plan_param, options, error))
    return NULL;
  return gsched_context_compile (gsched_buffer_get_context (spec->picture), self->graph, options, work->cancellable,
                                 error);
}

/* Whether tiles would change the result, and nobody has asked for them: a model may normalise the whole picture. */
static gboolean
should_stay_whole (const GschedStage *self, const GschedStageWork *work)
{
  if (find_overlap (work) >= 0)
    return FALSE;
  for (guint side = 0; side < GSCHED_N_SIDES; side++)
    if (gsched_find_operator_that_spans (self->graph->def, gsched_get_side_name (side)) != NULL)
      return TRUE;
  return FALSE;
}

/* One piece may be too large for the devices, and so may the usual tiles. Tiles may not suit the shape of the result.
 * So each way stands in for the others, and the error is the first one's. Sets @is_tiled. */
static GschedPlan *
compile_in_any_way (
    const GschedStage *self, const GschedStageWork *work, Tiling tiling, gboolean *is_tiled, GError **error)
{
  gint64 usual_length = work->spec.def->is_model ? MODEL_TILE_LENGTH : SHADER_TILE_LENGTH;
  GschedPlan *plan;

  *is_tiled = tiling.overlap >= 0 && (tiling.is_needed || tiling.is_preferred);
  if (*is_tiled && !tiling.is_needed && should_stay_whole (self, work))
    *is_tiled = FALSE;
  plan = compile (self, work, *is_tiled ? tiling.overlap : -1, usual_length, error);
  if (plan != NULL || tiling.overlap < 0)
    return plan;

  if (!tiling.is_needed)
    {
      *is_tiled = !*is_tiled;
      plan = compile (self, work, *is_tiled ? tiling.overlap : -1, usual_length, NULL);
    }
  if (plan == NULL)
    {
      *is_tiled = TRUE;
      plan = compile (self, work, tiling.overlap, 0, NULL);
    }
  if (plan != NULL)
    g_clear_error (error);
  return plan;
}

static gboolean
append_shape (gpointer text, const char *name, gconstpointer buffer, GError **error)
{
  gsize rank;
  const gint64 *shape = gsched_buffer_get_shape ((GschedBuffer *) buffer, &rank);

  for (gsize axis = 0; axis < rank; axis++)
    g_string_append_printf (text, " %" G_GINT64_FORMAT, shape[axis]);
  return TRUE;
}

static char *
describe_plan (const GschedStageSpec *spec, Tiling tiling, gboolean is_tiled)
{
  GString *text = g_string_new (NULL);

  /* The setting also decides whether a model that needs the whole picture has tiles at all. */
  g_string_printf (text, "%d %d %d", spec->settings.precision, spec->settings.overlap, is_tiled ? tiling.overlap : -1);
  set_inputs (spec, append_shape, text, NULL);
  return g_string_free (text, FALSE);
}

static void
drop_plan (GschedStage *self)
{
  g_clear_pointer (&self->plan_key, g_free);
  g_clear_object (&self->plan);
  g_clear_pointer (&self->compiled_numbers, g_hash_table_unref);
}

void
gsched_stage_clear (GschedStage *stage)
{
  drop_plan (stage);
  g_clear_pointer (&stage->def, gsched_filter_def_unref);
  g_clear_pointer (&stage->graph_key, g_free);
  g_clear_object (&stage->graph);
}

static gboolean
update_graph (GschedStage *self, const GschedStageSpec *spec, GError **error)
{
  g_autofree char *key = gsched_stage_spec_describe (spec);

  if (self->def == spec->def && g_str_equal (key, self->graph_key))
    return TRUE;

  gsched_stage_clear (self);
  self->graph = gsched_stage_graph_new (spec, error);
  if (self->graph == NULL)
    return FALSE;
  self->def = gsched_filter_def_ref (spec->def);
  self->graph_key = g_steal_pointer (&key);
  return TRUE;
}

static gboolean
update_plan (GschedStage *self, const GschedStageWork *work, GError **error)
{
  g_autoptr (GschedPlan) plan = NULL;
  g_autofree char *key = NULL;
  Tiling tiling;

  if (!choose_tiling (work, &tiling, error))
    return FALSE;
  key = describe_plan (&work->spec, tiling, self->is_tiled);
  if (self->plan != NULL && g_str_equal (key, self->plan_key))
    return TRUE;

  drop_plan (self);
  plan = compile_in_any_way (self, work, tiling, &self->is_tiled, error);
  if (plan == NULL)
    return FALSE;
  if (gsched_plan_writes (plan, GSCHED_STAGE_INPUT))
    return gsched_fail (error, INVALID, "A filter cannot write its input “%s”", work->spec.def->picture->name);

  self->plan = g_steal_pointer (&plan);
  self->plan_key = describe_plan (&work->spec, tiling, self->is_tiled);
  self->compiled_numbers = g_hash_table_ref (work->numbers);
  /* Each run brings its own picture, so the plan need not hold this one. */
  return gsched_plan_bind (self->plan, GSCHED_STAGE_INPUT, NULL, error);
}

/* Submitting */

static GschedRun *
submit (GschedStage *self, const GschedStageWork *work, GError **error)
{
  g_autoptr (GschedRunOptions) options = gsched_run_options_new ();

  if (!update_plan (self, work, error) || !set_inputs (&work->spec, set_run_input, options, error) ||
      !set_run_params (self, work->numbers, options, error))
    return NULL;
  if (work->target != NULL && !gsched_run_options_bind (options, GSCHED_STAGE_OUTPUT, work->target, error))
    return NULL;

  /* Nobody watches an export, so previews overtake it. */
  if (work->kind == GSCHED_RENDER_EXPORT)
    gsched_run_options_set_priority (options, GSCHED_PRIORITY_LOW);
  return gsched_plan_submit_full (self->plan, options, work->cancellable, error);
}

GschedRun *
gsched_stage_submit (GschedStage *stage, const GschedStageWork *work, GError **error)
{
  g_autoptr (GError) failure = NULL;
  GschedRun *run;

  if (!update_graph (stage, &work->spec, error))
    return NULL;
  run = submit (stage, work, &failure);
  if (run != NULL)
    return run;

  /* A parameter that decides a shape or a specialization constant can change only with the plan. */
  if (stage->plan != NULL && !gsched_numbers_are_equal (work->numbers, stage->compiled_numbers))
    {
      drop_plan (stage);
      return submit (stage, work, error);
    }
  g_propagate_error (error, g_steal_pointer (&failure));
  return NULL;
}
