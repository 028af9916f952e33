/* Appends the nodes of a copy.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "compile/gsched-lower-copy.h"

#include "graph/gsched-rectangle.h"

/* The bytes of @tensor from the first row of one side of @box to its last. */
static GschedResolvedTensor
narrow_to_box (const GschedResolvedTensor *tensor, const GschedBox *box, GschedBoxSide side)
{
  GschedResolvedTensor span = *tensor;

  span.offset += box->offsets[side];
  span.type.bytes = gsched_box_get_span (box, side);
  return span;
}

/* Makes the last node copy @box between two spans. */
static void
add_box (const GschedLowerer *lowerer,
         GschedBox box,
         const GschedResolvedTensor *source,
         const GschedResolvedTensor *target)
{
  gboolean is_packed = gsched_box_is_packed (&box, GSCHED_BOX_TO);
  GschedAction *action = gsched_lowerer_last_action (lowerer);

  memset (box.offsets, 0, sizeof box.offsets);
  memcpy (gsched_lowerer_last_data (lowerer), &box, sizeof box);
  action->cost_key = gsched_hash_mix (gsched_hash_mix (action->cost_key, box.row_bytes), gsched_box_count_rows (&box));

  /* The bytes between the target's rows stay, so the device that copies must have them. */
  gsched_lowerer_add_use (lowerer, source, GSCHED_ACCESS_READ);
  gsched_lowerer_add_use (lowerer, target, is_packed ? GSCHED_ACCESS_WRITE : GSCHED_ACCESS_READ_WRITE);
  gsched_lowerer_last_use (lowerer)->replaces = is_packed;
}

static gboolean
lower_rectangle_copy (const GschedLowerer *lowerer, const GschedNodeDef *node, GError **error)
{
  GschedResolvedTensor source = *gsched_lowerer_get_arg (lowerer, node, 0);
  GschedResolvedTensor target = *gsched_lowerer_get_arg (lowerer, node, 1);
  GschedBox box;

  if (!gsched_node_def_get_box (node, &source.type, &target.type, lowerer->shape_scope, &box, error))
    return FALSE;
  source = narrow_to_box (&source, &box, GSCHED_BOX_FROM);
  target = narrow_to_box (&target, &box, GSCHED_BOX_TO);

  /* Rows that may overlap are first packed into a new temporary. */
  if (gsched_resolved_tensors_overlap (&source, &target))
    {
      GschedResolvedTensor scratch = { .type = source.type };

      gsched_lowerer_begin_inserted (lowerer, "set aside for", node->name, GSCHED_NODE_COPY, sizeof box);
      scratch.type.bytes = gsched_box_count_bytes (&box);
      scratch.root = gsched_lowerer_add_temporary (lowerer, scratch.type.bytes);
      add_box (lowerer, gsched_box_pack (&box, GSCHED_BOX_TO), &source, &scratch);
      source = scratch;
      box = gsched_box_pack (&box, GSCHED_BOX_FROM);
    }

  gsched_lowerer_begin_graph_node (lowerer, node, sizeof box);
  add_box (lowerer, box, &source, &target);
  return TRUE;
}

gboolean
gsched_lower_copy (const GschedLowerer *lowerer, const GschedNodeDef *node, GError **error)
{
  const GschedResolvedTensor *source = gsched_lowerer_get_arg (lowerer, node, 0);
  const GschedResolvedTensor *target = gsched_lowerer_get_arg (lowerer, node, 1);
  GschedResolvedTensor scratch;

  if (gsched_node_def_copies_rectangle (node))
    return lower_rectangle_copy (lowerer, node, error);
  if (source->type.bytes != target->type.bytes)
    return gsched_fail (error, INVALID, "It copies the %" PRIu64 " bytes of “%s” to the %" PRIu64 " of “%s”",
                        source->type.bytes, node->args.data[0].tensor->name, target->type.bytes,
                        node->args.data[1].tensor->name);

  /* No device copies between ranges that overlap, so such a copy goes through a new temporary. */
  if (gsched_resolved_tensors_overlap (source, target))
    {
      scratch = gsched_lowerer_insert_copy_aside (lowerer, node, source);
      source = &scratch;
    }

  gsched_lowerer_begin_graph_node (lowerer, node, 0);
  gsched_lowerer_add_use (lowerer, source, GSCHED_ACCESS_READ);
  gsched_lowerer_add_use (lowerer, target, GSCHED_ACCESS_WRITE);
  return TRUE;
}
