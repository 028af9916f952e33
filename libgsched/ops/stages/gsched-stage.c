/* Builds stages and recipes, and folds constants.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "ops/stages/gsched-stage.h"

/* A larger result is computed in each run, and takes no memory in between. */
#define MAX_FOLDED_BYTES (256 * GSCHED_MIB)

/* An H100 does about 12 float operations in the time that it moves a byte, and a CPU about 8. */
#define OPERATIONS_IN_A_BYTE 10

/* Each is a load with an address of its own. */
#define OPERATIONS_IN_A_TAP 40

gboolean
gsched_dtype_is_computable (const GschedDtype *dtype)
{
  return dtype->kind == GSCHED_NUMBER_UNSIGNED ? dtype->bits == 8 : dtype->bits == 32;
}

void
gsched_stage_free (GschedStage *stage)
{
  if (stage == NULL)
    return;
  gsched_vector_clear (&stage->operands);
  gsched_vector_clear (&stage->formula);
  gsched_vector_clear (&stage->parts);
  g_free (stage);
}

guint32
gsched_stage_add (GschedStage *stage, GschedInstruction instruction)
{
  gsched_vector_push (&stage->formula, instruction);
  return stage->value = stage->formula.len - 1;
}

guint32
gsched_stage_load (GschedStage *stage, GschedStore *store, const GschedWalk *walk)
{
  GschedInstruction load = { GSCHED_CODE_LOAD, gsched_dtype_is_float (store->dtype), GSCHED_NONE, GSCHED_NONE, 0 };

  if (store->constant != NULL && store->count == 1 && gsched_dtype_is_computable (store->dtype))
    {
      const guint8 *element = g_bytes_get_data (store->constant, NULL);

      load.code = GSCHED_CODE_LITERAL;
      load.bits = *element;
      if (store->dtype->bits == 32)
        memcpy (&load.bits, element, sizeof load.bits);
      return gsched_stage_add (stage, load);
    }

  GSCHED_EACH (operand, &stage->operands)
    {
      if (operand->store == store && memcmp (&operand->walk, walk, sizeof *walk) == 0)
        break;
      load.bits++;
    }
  GSCHED_EACH (earlier, &stage->formula)
    if (earlier->code == GSCHED_CODE_LOAD && earlier->bits == load.bits)
      return stage->value = earlier - stage->formula.data;
  gsched_vector_push (&stage->operands, (GschedPath){ store, store->dtype, *walk });
  return gsched_stage_add (stage, load);
}

gboolean
gsched_stage_is_copy (const GschedStage *stage)
{
  const GschedPath *from = stage->operands.data;

  return stage->formula.len == 1 && stage->operands.len == 1 && from->dtype == stage->result.dtype &&
         gsched_walk_is_flat (&from->walk) && from->store->count == stage->count &&
         gsched_walk_is_flat (&stage->result.walk) && stage->result.store->count == stage->count;
}

guint64
gsched_stage_estimate_work (const GschedStage *stage)
{
  const GschedHead *head = &stage->head;
  double operations = stage->formula.len;

  if (head->kind == GSCHED_HEAD_PRODUCT)
    operations += 2 * (double) head->product.depth;
  else if (head->kind != GSCHED_HEAD_NONE)
    operations += OPERATIONS_IN_A_TAP *
                  (double) (head->kind == GSCHED_HEAD_POOL ? gsched_volume (head->window.kernel) : head->axis.taps);
  return (guint64) MIN ((double) stage->count * operations / OPERATIONS_IN_A_BYTE, (double) GSCHED_MAX_BYTES);
}

static void
store_free (gpointer data)
{
  g_autofree GschedStore *store = data;

  g_clear_pointer (&store->constant, g_bytes_unref);
}

GschedRecipe *
gsched_recipe_new (const GschedTarget *target)
{
  GschedRecipe recipe = { *target, g_ptr_array_new_with_free_func (store_free),
                          g_ptr_array_new_with_free_func ((GDestroyNotify) gsched_stage_free) };

  return g_memdup2 (&recipe, sizeof recipe);
}

void
gsched_recipe_free (GschedRecipe *recipe)
{
  g_ptr_array_unref (recipe->stages);
  g_ptr_array_unref (recipe->stores);
  g_free (recipe);
}

GschedStore *
gsched_recipe_add_store (GschedRecipe *recipe, const GschedDtype *dtype, gint64 count)
{
  GschedStore *store = g_new (GschedStore, 1);

  *store = (GschedStore){ dtype, count, .constant = count == 0 ? g_bytes_new (NULL, 0) : NULL };
  g_ptr_array_add (recipe->stores, store);
  return store;
}

GschedStage *
gsched_recipe_add_stage (GschedRecipe *recipe, GschedStore *result, gint64 count)
{
  GschedStage *stage = g_new0 (GschedStage, 1);

  stage->count = count;
  stage->result = (GschedPath){ result, result->dtype, gsched_walk_flat (count) };
  stage->n_workers = recipe->target.n_workers;
  g_ptr_array_add (recipe->stages, stage);
  return stage;
}

/* The memory of its constants and room for one more argument, or NULL if it reads anything else. */
static gpointer *
gather_constants (const GschedStage *stage)
{
  g_autofree gpointer *args = g_new0 (gpointer, stage->n_inputs + stage->operands.len + 1);

  for (guint32 i = 0; i < stage->n_inputs + stage->operands.len; i++)
    {
      const GschedStore *store =
          i < stage->n_inputs ? stage->inputs[i].store : stage->operands.data[i - stage->n_inputs].store;

      if (store->constant == NULL)
        return NULL;
      args[i] = gsched_stage_arg (g_bytes_get_data (store->constant, NULL));
    }
  return g_steal_pointer (&args);
}

/* The stages from @first up to @past are all those that write one store. */
static void
fold_store (GschedRecipe *recipe, guint first, guint past)
{
  GschedStage **stages = (GschedStage **) recipe->stages->pdata;
  GschedStore *store = stages[first]->result.store;
  guint64 bytes = store->count * gsched_dtype_size (store->dtype);
  gpointer memory;

  for (guint i = first; i < past; i++)
    {
      g_autofree gpointer *args = gather_constants (stages[i]);

      if (args == NULL || stages[i]->is_solid || store->source != NULL || bytes > MAX_FOLDED_BYTES)
        return;
    }
  memory = g_try_malloc0 (MAX (bytes, 1));
  if (memory == NULL)
    return;
  for (guint i = first; i < past; i++)
    {
      g_autofree gpointer *args = gather_constants (stages[i]);

      args[stages[i]->n_inputs + stages[i]->operands.len] = memory;
      if (stages[i]->count > 0)
        gsched_stage_run (stages[i], args, 0, gsched_stage_count_units (stages[i]));
      g_clear_pointer (&stages[i], gsched_stage_free);
    }
  g_clear_pointer (&store->constant, g_bytes_unref);
  store->constant = g_bytes_new_take (memory, bytes);
}

void
gsched_recipe_fold (GschedRecipe *recipe, guint first)
{
  GschedStage **stages = (GschedStage **) recipe->stages->pdata;

  for (guint past = first; first < recipe->stages->len; first = past)
    {
      while (past < recipe->stages->len && stages[past]->result.store == stages[first]->result.store)
        past++;
      fold_store (recipe, first, past);
    }
}
