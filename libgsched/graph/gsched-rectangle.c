/* Adds the nodes that copy rectangles, and evaluates them.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "graph/gsched-rectangle.h"

#include "graph/gsched-graph-builder.h"

const char *
gsched_rectangle_get_key (GschedRectangleValue value)
{
  static const char *const keys[GSCHED_RECTANGLE_N_VALUES] = { "from_origin", "to_origin", "size" };

  return keys[value];
}

void
gsched_rectangle_clear (GschedRectangle *rectangle)
{
  for (guint i = 0; i < GSCHED_RECTANGLE_N_VALUES; i++)
    gsched_value_clear (&rectangle->values[i]);
}

static gboolean
set_attributes (GschedNodeDef *node, const GschedRectangle *rectangle, GError **error)
{
  for (guint i = 0; i < GSCHED_RECTANGLE_N_VALUES; i++)
    {
      if (!gsched_value_check_counts (&rectangle->values[i], error))
        return gsched_fail_in (error, "Its %s: ", gsched_rectangle_get_key (i));
      gsched_named_values_set (&node->attributes, gsched_rectangle_get_key (i), &rectangle->values[i]);
    }
  return TRUE;
}

GschedNodeDef *
gsched_graph_def_add_rectangle_copy (GschedGraphDef *graph,
                                     GschedTensorDef *source,
                                     GschedTensorDef *target,
                                     const GschedRectangle *rectangle,
                                     const char *name,
                                     GError **error)
{
  /* A node that leaves some of its target as it is updates it, so a target that nothing has written starts as zeros. */
  gboolean fills_target = rectangle->values[GSCHED_RECTANGLE_SIZE].len == 0;
  GschedArgument args[] = {
    { .tensor = source, .access = GSCHED_ACCESS_READ },
    { .tensor = target, .access = fills_target ? GSCHED_ACCESS_WRITE : GSCHED_ACCESS_READ_WRITE },
  };
  GschedNodeDef *node = gsched_graph_def_add_node (graph, name, "copy", GSCHED_NODE_COPY, args, 2, error);

  if (node == NULL)
    return NULL;
  if (!set_attributes (node, rectangle, error))
    return gsched_refuse_node (node, error);
  return node;
}

/* Leaves @numbers as they are if the attribute has no terms. */
static gboolean
evaluate (const GschedValue *value, guint rank, const GschedScope *scope, gint64 *numbers, GError **error)
{
  if (value->len != 0 && value->len != rank)
    return gsched_fail (error, INVALID, "It takes a number for each of %u dimensions, and %u were given", rank,
                        value->len);
  return gsched_value_to_counts (value, scope, (guint64 *) numbers, error);
}

gboolean
gsched_node_def_get_box (const GschedNodeDef *node,
                         const GschedArrayType *from,
                         const GschedArrayType *to,
                         const GschedScope *scope,
                         GschedBox *box,
                         GError **error)
{
  gint64 numbers[GSCHED_RECTANGLE_N_VALUES][GSCHED_MAX_RANK] = { 0 };

  gsched_assert (gsched_node_def_copies_rectangle (node));

  for (guint axis = 0; axis < to->rank; axis++)
    numbers[GSCHED_RECTANGLE_SIZE][axis] = to->shape[axis];
  for (guint i = 0; i < GSCHED_RECTANGLE_N_VALUES; i++)
    {
      const char *key = gsched_rectangle_get_key (i);

      if (!evaluate (gsched_named_values_find (&node->attributes, key), to->rank, scope, numbers[i], error))
        return gsched_fail_in (error, "Its %s: ", key);
    }
  return gsched_box_init (box, from, numbers[GSCHED_RECTANGLE_FROM_ORIGIN], to, numbers[GSCHED_RECTANGLE_TO_ORIGIN],
                          numbers[GSCHED_RECTANGLE_SIZE], error);
}
