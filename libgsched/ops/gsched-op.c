/* Finds operators, and reads what their table says of their arguments.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "ops/gsched-op.h"

static const GschedOpType *const families[] = {
  gsched_array_function_ops, gsched_array_indexing_ops, gsched_attention_ops,     gsched_border_ops,
  gsched_convolution_ops,    gsched_detection_ops,      gsched_einsum_ops,        gsched_elementwise_ops,
  gsched_function_ops,       gsched_indexing_ops,       gsched_logic_ops,         gsched_loss_ops,
  gsched_matrix_ops,         gsched_movement_ops,       gsched_normalisation_ops, gsched_ordering_ops,
  gsched_pattern_ops,        gsched_pool_ops,           gsched_quantised_ops,     gsched_random_ops,
  gsched_recurrent_ops,      gsched_reduction_ops,      gsched_resize_ops,        gsched_sampling_ops,
  gsched_shape_ops,          gsched_signal_ops,         gsched_text_ops,
};

static int
compare_names (gconstpointer a, gconstpointer b)
{
  return strcmp ((*(const GschedOpType *const *) a)->name, (*(const GschedOpType *const *) b)->name);
}

static gpointer
sort_types (gpointer unused)
{
  GPtrArray *types = g_ptr_array_new ();

  for (gsize family = 0; family < G_N_ELEMENTS (families); family++)
    for (const GschedOpType *type = families[family]; type->name != NULL; type++)
      g_ptr_array_add (types, (gpointer) type);
  g_ptr_array_sort (types, compare_names);
  return types;
}

/* It is made once, and never changes. */
static GPtrArray *
get_sorted_types (void)
{
  static GOnce once = G_ONCE_INIT;

  return g_once (&once, sort_types, NULL);
}

GPtrArray *
gsched_op_list (void)
{
  return g_ptr_array_copy (get_sorted_types (), NULL, NULL);
}

static void
fail_unknown (const GPtrArray *types, const char *name, GError **error)
{
  g_autofree const char **names = g_new0 (const char *, types->len + 1);

  for (guint i = 0; i < types->len; i++)
    names[i] = ((const GschedOpType *) types->pdata[i])->name;
  g_set_error (error, GSCHED_ERROR, GSCHED_ERROR_UNSUPPORTED, _ ("There is no operator “%s”"), name);
  gsched_suggest (error, name, names);
}

const GschedOpType *
gsched_op_find (const char *name, GError **error)
{
  const GPtrArray *types = get_sorted_types ();
  const GschedOpType *key = &(GschedOpType){ .name = name };
  const GschedOpType *const *found;

  if (!gsched_check_name (name, "operator", error))
    return NULL;

  found = bsearch (&key, types->pdata, types->len, sizeof (gpointer), compare_names);
  if (found != NULL)
    return *found;
  if (error != NULL)
    fail_unknown (types, name, error);
  return NULL;
}

GschedOpSlot
gsched_op_get_slot (const GschedOpType *type, guint position)
{
  const char *word = type->args;
  GschedOpSlot slot = { .exists = TRUE };
  gsize length;

  for (; *word != '\0'; position--)
    {
      if (strchr (word, ' ') == NULL && g_str_has_suffix (word, "..."))
        return (GschedOpSlot){ .exists = TRUE, .is_optional = position > 0 };
      if (position == 0)
        break;
      word += strcspn (word, " ");
      word += strspn (word, " ");
    }
  length = strcspn (word, " ");
  if (length == 0)
    return (GschedOpSlot){ .exists = FALSE, .is_optional = TRUE };

  /* An argument that becomes an attribute may be given as that instead. */
  slot.is_optional = word[0] == '#' || word[length - 1] == '?';
  if (word[0] == '#')
    g_strlcpy (slot.attribute, word + 1, MIN (length, sizeof slot.attribute));
  return slot;
}
