/* Reads a picture's layout from the shape of its tensor.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "filter/gsched-picture-layout.h"

#define MAX_CHANNELS 4

/* 0 for an expression. */
static gint64
get_fixed_length (const GschedTensorDef *tensor, guint axis)
{
  const GschedTerm *term = &tensor->shape.data[axis];

  return term->expression == NULL ? term->number.i : 0;
}

static gboolean
may_be_channels (const GschedTensorDef *tensor, guint axis)
{
  return get_fixed_length (tensor, axis) > 0 && get_fixed_length (tensor, axis) <= MAX_CHANNELS;
}

static gboolean
has_channels_first (const GschedTensorDef *tensor, GschedModelLayout stated)
{
  guint rank = tensor->shape.len;

  if (stated != GSCHED_MODEL_LAYOUT_AUTO)
    return stated == GSCHED_MODEL_LAYOUT_CHANNELS_FIRST;
  return may_be_channels (tensor, rank - 3) || !may_be_channels (tensor, rank - 1);
}

gboolean
gsched_picture_layout_init (GschedPictureLayout *layout,
                            const GschedTensorDef *tensor,
                            gboolean is_model,
                            GschedModelLayout stated,
                            GError **error)
{
  guint rank = tensor->shape.len;
  gint64 channels = 1;

  *layout = (GschedPictureLayout){ .tensor = tensor, .axes = { 0, 1 }, .channel_axis = GSCHED_NONE };
  if (rank > 2)
    {
      gboolean is_first = is_model && has_channels_first (tensor, stated);

      layout->channel_axis = is_first ? rank - 3 : rank - 1;
      layout->axes[GSCHED_DOWN] = is_first ? rank - 2 : rank - 3;
      layout->axes[GSCHED_ACROSS] = layout->axes[GSCHED_DOWN] + 1;
      channels = get_fixed_length (tensor, layout->channel_axis);
    }

  if (channels > MAX_CHANNELS)
    return gsched_fail (error, INVALID, "“%s” has %" PRId64 " channels, and a picture has 1 to 4", tensor->name,
                        channels);
  if (rank == 4 && get_fixed_length (tensor, 0) > 1)
    return gsched_fail (error, INVALID, "“%s” is a batch of several pictures, and a filter takes one", tensor->name);

  /* Where it may have any number, a model is given RGB, and a shader alpha too. */
  layout->channels = (guint) channels;
  if (channels == 0)
    layout->channels = is_model ? 3 : 4;
  for (guint side = 0; side < GSCHED_N_SIDES; side++)
    layout->fixed[side] = get_fixed_length (tensor, layout->axes[side]);
  return TRUE;
}

gboolean
gsched_filter_layout_init (GschedFilterLayout *layout,
                           const GschedFilterDef *def,
                           GschedModelLayout stated,
                           GError **error)
{
  if (!gsched_picture_layout_init (&layout->in, def->picture, def->is_model, stated, error) ||
      !gsched_picture_layout_init (&layout->out, def->result, def->is_model, stated, error))
    return FALSE;

  for (guint side = 0; side < GSCHED_N_SIDES; side++)
    {
      const char *length = def->picture->shape.data[layout->in.axes[side]].expression;
      gint64 given = layout->in.fixed[side];
      gint64 made = layout->out.fixed[side];

      if (length != NULL && !gsched_expression_is_name (length))
        return gsched_fail (error, INVALID, "A picture's side must be a name or a number, and “%s” has “%s”",
                            def->picture->name, length);
      if (length == NULL && (given == 0 || made == 0 || made % given != 0))
        return gsched_fail (error, INVALID,
                            "“%s” has a fixed size, so it runs in tiles, and “%s” must be a whole multiple of that",
                            def->picture->name, def->result->name);
    }
  return TRUE;
}

/* Sizes */

/* The graph around the filter has these, and so they get no prefix. */
static gboolean
is_place (const GschedNamedValue *param)
{
  return g_strv_contains ((const char *[]){ GSCHED_PLACE_PARAMS, NULL }, param->name);
}

static const char *
find_rename (const char *name, gpointer renames)
{
  return g_hash_table_lookup (renames, name);
}

static GHashTable *
list_renames (const GschedPictureLayout *in, const char *const *picture_sides, const char *prefix)
{
  GHashTable *renames = g_hash_table_new_full (g_str_hash, g_str_equal, NULL, g_free);

  GSCHED_EACH (param, &in->tensor->graph->params)
    if (!is_place (param))
      g_hash_table_insert (renames, param->name, g_strconcat (prefix, param->name, NULL));
  for (guint side = 0; side < GSCHED_N_SIDES; side++)
    if (in->fixed[side] == 0)
      g_hash_table_insert (renames, in->tensor->shape.data[in->axes[side]].expression, g_strdup (picture_sides[side]));
  return renames;
}

char *
gsched_filter_layout_describe_side (const GschedFilterLayout *layout,
                                    guint side,
                                    const char *const *picture_sides,
                                    const char *prefix)
{
  const GschedTerm *length = &layout->out.tensor->shape.data[layout->out.axes[side]];
  g_autoptr (GHashTable) renames = NULL;

  if (layout->in.fixed[side] > 0)
    return g_strdup_printf ("%" G_GINT64_FORMAT " * %s", layout->out.fixed[side] / layout->in.fixed[side],
                            picture_sides[side]);
  if (length->expression == NULL)
    return gsched_number_to_string (length->number);

  renames = list_renames (&layout->in, picture_sides, prefix);
  return gsched_expression_rewrite (length->expression, find_rename, renames);
}

static void
add_lengths (const GschedPictureLayout *in, const gint64 *sides, GHashTable *known)
{
  static const char *const totals[] = { [GSCHED_DOWN] = "h_total", [GSCHED_ACROSS] = "w_total" };

  for (guint side = 0; side < GSCHED_N_SIDES; side++)
    {
      GschedNumber length = gsched_number_from_int (sides[side]);

      if (in->fixed[side] == 0)
        gsched_numbers_set (known, in->tensor->shape.data[in->axes[side]].expression, length);
      if (gsched_graph_def_has_float_param (in->tensor->graph, totals[side]))
        length = gsched_number_from_double ((double) sides[side]);
      gsched_numbers_set (known, totals[side], length);
    }
}

GHashTable *
gsched_filter_layout_complete_numbers (const GschedFilterLayout *layout, GHashTable *numbers, const gint64 *sides)
{
  GHashTable *known = gsched_numbers_new ();
  GschedNumber number;

  gsched_numbers_merge (known, numbers);
  add_lengths (&layout->in, sides, known);

  GSCHED_EACH (param, &layout->in.tensor->graph->params)
    {
      if (is_place (param) || g_hash_table_contains (known, param->name) || param->value.len != 1)
        continue;
      if (gsched_term_evaluate (param->value.data, &(GschedScope){ .numbers = known }, &number, NULL))
        gsched_numbers_set (known, param->name, number);
    }
  return known;
}

gboolean
gsched_filter_layout_find_size (const GschedFilterLayout *layout, GHashTable *numbers, gint64 *sides, GError **error)
{
  g_autofree char *height = g_strdup_printf ("%" G_GINT64_FORMAT, sides[GSCHED_DOWN]);
  g_autofree char *width = g_strdup_printf ("%" G_GINT64_FORMAT, sides[GSCHED_ACROSS]);
  g_auto (GschedValue) shape = { 0 };
  guint64 counts[GSCHED_N_SIDES];

  for (guint side = 0; side < GSCHED_N_SIDES; side++)
    {
      g_autofree char *text = gsched_filter_layout_describe_side (layout, side, (const char *[]){ height, width }, "");

      if (!gsched_value_add_text (&shape, text, error))
        return FALSE;
    }
  if (!gsched_value_to_counts (&shape, &(GschedScope){ .numbers = numbers }, counts, error))
    return FALSE;

  sides[GSCHED_DOWN] = (gint64) counts[GSCHED_DOWN];
  sides[GSCHED_ACROSS] = (gint64) counts[GSCHED_ACROSS];
  return TRUE;
}
