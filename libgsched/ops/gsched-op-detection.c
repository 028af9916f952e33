/* NonMaxSuppression, which keeps the best of the boxes that overlap.
 *
 * The candidates, which are the boxes whose scores pass the threshold, are sorted in each class. A round of the loop
 * keeps the best one that is left of each class, and drops those that overlap it. So the memory is linear in the boxes,
 * and the time is the candidates times the boxes kept.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "ops/gsched-indexing.h"
#include "ops/gsched-notation.h"
#include "ops/gsched-op-ordering.h"

enum
{
  ARG_BOXES,
  ARG_SCORES,
  ARG_MAX_OUTPUT,
  ARG_IOU_THRESHOLD,
  ARG_SCORE_THRESHOLD
};

/* Values are [batch, classes, boxes], and boxes have a further axis of two lower and two upper bounds. */
#define BOX_AXIS 2

/* Of thousands of boxes, usually few are candidates. So there are loops over the first 128, the first 1,024 and so on,
 * and only the shortest that holds all candidates runs. */
#define SHORTEST_LOOP 128
#define LOOP_GROWTH 8

/* An optional argument of one element, which is 0 if it is left out. */
static Value
read_single (GschedOpCall *call, guint place, const GschedDtype *dtype)
{
  if (arg (call, place) == NULL)
    return gsched_ir_literal (call->ir, dtype, ZERO);
  return cast (gsched_ir_reshape (arg (call, place), &(GschedShape){ .rank = 0 }), dtype);
}

static Value
read_bounds (GschedOpCall *call)
{
  Value boxes = widen (arg (call, ARG_BOXES));
  Value a = slice_first (boxes, 2, gsched_dim (2));
  Value b = gsched_ir_slice (boxes, 2, gsched_dim (2), gsched_dim (2), 1);

  if (gsched_op_get_int (call, "center_point_box") != 0)
    return gsched_ir_concat ((Value[]){ sub (a, mul (b, 0.5)), add (a, mul (b, 0.5)) }, 2, 2);
  return gsched_ir_concat ((Value[]){ minimum (a, b), maximum (a, b) }, 2, 2);
}

/* One bound of @boxes, spread over @shape. */
static Value
get_bound (Value boxes, guint index, const GschedShape *shape)
{
  return gsched_ir_broadcast (gsched_ir_merge_axes (slice_at (boxes, 3, index), 2, 4), shape);
}

static Value
get_area (Value *bounds)
{
  return mul (maximum (sub (bounds[2], bounds[0]), 0), maximum (sub (bounds[3], bounds[1]), 0));
}

/* Whether the intersection over union of each of @boxes with its class's @best is above the threshold. */
static Value
overlaps (GschedOpCall *call, Value boxes, Value best)
{
  GschedShape shape = *SHAPE (dim (boxes, 0), dim (boxes, 1), dim (boxes, BOX_AXIS));
  Value a[4];
  Value b[4];
  Value common[4];
  Value intersection;

  for (guint i = 0; i < 4; i++)
    {
      a[i] = get_bound (boxes, i, &shape);
      b[i] = get_bound (best, i, &shape);
      common[i] = i < 2 ? maximum (a[i], b[i]) : minimum (a[i], b[i]);
    }
  intersection = get_area (common);
  return greater (divide (intersection, sub (add (get_area (a), get_area (b)), intersection)),
                  read_single (call, ARG_IOU_THRESHOLD, boxes->dtype));
}

/* The numbers of the boxes, for each class. */
static Value
number_boxes (Value mask)
{
  GschedShape shape = gsched_ir_get_shape (mask);

  return gsched_ir_broadcast (indices_along (mask->ir, dim (mask, BOX_AXIS), BOX_AXIS, 3), &shape);
}

/* The first box of each class for which @mask is true, or a number past the last. */
static Value
find_first (Value mask)
{
  Value box = number_boxes (mask);

  return min_over (where (mask, box, like (box, G_MAXINT32)), 1U << BOX_AXIS);
}

/* The loop's flag. */
static Value
has_more_to_keep (GschedOpCall *call, Value best, Value n_kept)
{
  Value is_any_left = less (min_over (best, axes_between (0, 3)), G_MAXINT32);
  Value most = cast (clamp (read_single (call, ARG_MAX_OUTPUT, GSCHED_I64), 0, G_MAXINT32), GSCHED_I32);

  return cast (both (is_any_left, less (n_kept, most)), GSCHED_U32);
}

/* Which of the sorted boxes are kept, out of the @candidates. */
static Value
suppress (GschedOpCall *call, Value boxes, Value candidates)
{
  GschedIr *ir = call->ir;
  GschedIrVariable alive = gsched_ir_add_variable (candidates);
  GschedIrVariable next = gsched_ir_add_variable (find_first (gsched_ir_get (&alive)));
  GschedIrVariable goes_on =
      gsched_ir_add_variable (has_more_to_keep (call, gsched_ir_get (&next), like (gsched_ir_get (&next), 0)));
  Value round = gsched_ir_begin_loop (ir, dim (boxes, BOX_AXIS), &goes_on);
  Value best = gsched_ir_get (&next);
  Value best_box = gsched_ir_gather (boxes, (Value[]){ indices_along (ir, dim (boxes, 0), 0, 4),
                                                       indices_along (ir, dim (boxes, 1), 1, 4), insert_axis (best, 3),
                                                       indices_along (ir, gsched_dim (4), 3, 4) });
  Value is_dropped = both (greater (number_boxes (candidates), best), overlaps (call, boxes, best_box));

  gsched_ir_assign (&alive, both (gsched_ir_get (&alive), invert (is_dropped)));
  gsched_ir_assign (&next, find_first (both (gsched_ir_get (&alive), greater (number_boxes (candidates), best))));
  gsched_ir_assign (&goes_on, has_more_to_keep (call, gsched_ir_get (&next), add (cast (round, GSCHED_I32), 1)));
  gsched_ir_end_block (ir);

  /* Those from the next one on are more than were asked for. */
  return both (gsched_ir_get (&alive), less (number_boxes (candidates), gsched_ir_get (&next)));
}

/* The same for the first boxes in the @order of each class, as many as @candidates has. @bounds are not sorted. */
static Value
suppress_first (GschedOpCall *call, Value bounds, Value order, Value candidates)
{
  Value first = slice_first (order, BOX_AXIS, dim (candidates, BOX_AXIS));
  Value boxes =
      gsched_ir_gather (bounds, (Value[]){ indices_along (call->ir, dim (order, 0), 0, 4), insert_axis (first, 3),
                                           indices_along (call->ir, gsched_dim (4), 3, 4) });

  return suppress (call, boxes, candidates);
}

static Value
find_kept (GschedOpCall *call, Value order, Value candidates)
{
  GschedDim n_boxes = dim (order, BOX_AXIS);
  Value bounds = read_bounds (call);
  Value box = number_boxes (candidates);
  Value last = max_over (where (candidates, box, like (box, 0)), axes_between (0, 3));
  Value is_kept = like (candidates, 0);
  gint64 shorter = 0;

  for (gint64 count = SHORTEST_LOOP; n_boxes.atoms == NULL && count <= n_boxes.addend / 2; count *= LOOP_GROWTH)
    {
      Value runs = both (greater_equal (last, (double) shorter), less (last, (double) count));
      Value first = both (slice_first (candidates, BOX_AXIS, gsched_dim (count)), runs);
      Value found = suppress_first (call, bounds, order, first);

      is_kept =
          either (is_kept, gsched_ir_pad (found, BOX_AXIS, gsched_dim (0), gsched_dim (n_boxes.addend - count), ZERO));
      shorter = count;
    }
  candidates = both (candidates, greater_equal (last, (double) shorter));
  return either (is_kept, suppress_first (call, bounds, order, candidates));
}

/* Gives the batch, the class and the first number of each box that is kept. */
static void
give_kept (GschedOpCall *call, Value is_kept, Value order)
{
  GschedTrueElements kept = gsched_find_true_elements (is_kept);
  Value position = gsched_ir_lay_along (kept.positions, 0, 2);
  Value row = divide (position, length_like (position, dim (order, BOX_AXIS)));
  Value n_classes = length_like (position, dim (order, 1));
  Value columns[] = { divide (row, n_classes), rem (row, n_classes),
                      gsched_ir_gather (gsched_ir_merge_axes (order, 0, 3), &position) };

  for (guint i = 0; i < G_N_ELEMENTS (columns); i++)
    columns[i] = cast (columns[i], GSCHED_I64);
  gsched_op_give_first (call, gsched_ir_concat (columns, G_N_ELEMENTS (columns), 1), 0, kept.count);
}

static void
define_non_max_suppression (GschedOpCall *call)
{
  Value boxes = arg (call, ARG_BOXES);
  Value scores = arg (call, ARG_SCORES);
  Value order = gsched_ir_sort (scores, BOX_AXIS, TRUE);
  Value sorted = widen (gsched_take_along (scores, order, BOX_AXIS));
  Value candidates = invert (is_nan (sorted));

  gsched_op_check_arg (call, ARG_BOXES, boxes->dtype, SHAPE (dim (boxes, 0), dim (boxes, 1), gsched_dim (4)));
  gsched_op_check_arg (call, ARG_SCORES, boxes->dtype, SHAPE (dim (boxes, 0), dim (scores, 1), dim (boxes, 1)));
  if (arg (call, ARG_SCORE_THRESHOLD) != NULL)
    candidates = greater (sorted, read_single (call, ARG_SCORE_THRESHOLD, sorted->dtype));

  give_kept (call, find_kept (call, order, candidates), order);
}

const GschedOpType gsched_detection_ops[] = {
  { "NonMaxSuppression", "boxes scores max_output_boxes_per_class? iou_threshold? score_threshold?",
    "center_point_box=0|1", GSCHED_KINDS_FLOATS, define_non_max_suppression },
  { NULL },
};
