/* Finds the groups of values that work on the same rows, in time linear in the IR.
 *
 * A statistic has one element for each row, in their order: it is a reduction, or a map or a reshape of a statistic. A
 * view spreads it over the rows again, and the maps of that have the rows' elements. A pass from the operands to their
 * users finds the values that look like either. A pass back lets each join the group of its users, if they all have the
 * same, or else be the root of a new one. The members that depend on a reduction of their group are then made anew in
 * the shape of the rows, so that only maps and totals lie between the root and the group's inputs.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "codegen/gsched-enclosing.h"
#include "codegen/gsched-fusion.h"
#include "codegen/gsched-kernel-ir.h"
#include "ir/gsched-ir-values.h"

/* This bounds a shader's length, and the recursion that builds its formula. */
#define MAX_MEMBERS 256

typedef GschedIrValue *Value;

/* An array that is cut into rows. */
typedef struct
{
  const GschedIrValue *like; /* has its shape */
  guint32 axes;              /* as bits: those along the rows that are longer than 1 */
} Frame;

/* How a value stands to the rows of a frame. */
typedef enum
{
  FORM_NONE,
  FORM_STATISTIC, /* it has one element for each row */
  FORM_ELEMENTS,  /* it has the shape of the frame, and depends on a statistic */
} Form;

/* Values that one kernel may compute. Only the root is used outside the group. */
typedef struct
{
  Value root;
  Frame frame;
  Value first_member;
  guint n_members;
  guint n_totals;
  guint n_inputs;
} Group;

/* What the passes know of one value. */
typedef struct
{
  /* From its operands. */
  Form form;
  Frame frame;
  guint32 found_at; /* the reduction or the view that its form and its frame come from */
  gboolean is_constant;
  gboolean has_windows; /* a pool has templates of its own */

  /* From its users. */
  gboolean is_used;
  gboolean is_only_reduced;
  Group *users; /* the group that all of its users are in, or NULL */

  /* In its group, which may be NULL. */
  Group *group;
  Value next_member;
  gboolean is_enclosed;
  const Group *counted_by; /* the latest that has it among its inputs */
  Value copy;
} Notes;

typedef struct
{
  GschedIr *ir;
  const GschedTarget *target;
  Notes *notes; /* by value */
} Search;

/* Frames */

static gint64
get_row_length (Frame frame)
{
  gint64 length = 1;

  for (guint axis = 0; axis < frame.like->rank; axis++)
    if (frame.axes & 1U << axis)
      length *= gsched_ir_get_length (frame.like, axis);
  return length;
}

static gboolean
have_same_shape (const GschedIrValue *a, const GschedIrValue *b)
{
  if (a->rank != b->rank)
    return FALSE;
  for (guint axis = 0; axis < a->rank; axis++)
    if (gsched_ir_get_length (a, axis) != gsched_ir_get_length (b, axis))
      return FALSE;
  return TRUE;
}

static gboolean
are_same_frames (Frame a, Frame b)
{
  return a.axes == b.axes && have_same_shape (a.like, b.like);
}

static Frame
get_operand_frame (const GschedIrValue *reduce)
{
  Frame frame = { .like = reduce->operands[0] };

  for (guint axis = reduce->rank; axis < frame.like->rank; axis++)
    if (gsched_ir_get_length (frame.like, axis) > 1)
      frame.axes |= 1U << axis;
  return frame;
}

/* The value with that frame whose rows @reduce combines, or NULL. A view may have moved their axes to the end. */
static Value
find_reduced (const GschedIrValue *reduce, Frame frame)
{
  Value operand = reduce->operands[0];
  Frame moved = { 0 };
  guint32 earlier_axes = 0;

  if (are_same_frames (get_operand_frame (reduce), frame))
    return operand;
  if (operand->kind != GSCHED_IR_VIEW || !gsched_ir_is_rearrangement (operand))
    return NULL;

  moved.like = operand->operands[0];
  for (guint axis = 0; axis < operand->rank; axis++)
    {
      guint32 source_axis = operand->view.axes[axis].source_axis;

      if (gsched_ir_get_length (operand, axis) == 1)
        continue;
      if (axis >= reduce->rank)
        moved.axes |= 1U << source_axis;
      else if (earlier_axes >> source_axis != 0)
        return NULL;
      else
        earlier_axes |= 1U << source_axis;
    }
  return are_same_frames (moved, frame) ? operand->operands[0] : NULL;
}

/* From the operands to their users */

static gboolean
makes_windows (const GschedIrValue *view)
{
  guint32 seen = 0;

  for (guint axis = 0; axis < view->rank; axis++)
    {
      guint32 source_axis = view->view.axes[axis].source_axis;

      if (source_axis == GSCHED_NONE)
        continue;
      if (seen & 1U << source_axis)
        return TRUE;
      seen |= 1U << source_axis;
    }
  return FALSE;
}

static void
describe_reduce (const Search *search, const GschedIrValue *reduce, Notes *notes)
{
  const GschedIrValue *operand = reduce->operands[0];
  const Notes *reduced = &search->notes[operand->index];
  Frame frame = get_operand_frame (reduce);

  if (notes->is_constant || reduced->has_windows || gsched_dtype_widen (reduce->dtype) != GSCHED_F32)
    return;
  if (frame.axes == 0 || get_row_length (frame) > GSCHED_MAX_ROW_LENGTH)
    return;

  if (reduced->form == FORM_NONE && operand->kind == GSCHED_IR_VIEW)
    reduced = &search->notes[operand->operands[0]->index];
  if (reduced->form == FORM_ELEMENTS && find_reduced (reduce, reduced->frame) != NULL)
    frame = reduced->frame;
  *notes = (Notes){ .form = FORM_STATISTIC, .frame = frame, .found_at = reduce->index };
}

static void
describe (const Search *search, const GschedIrValue *value)
{
  Notes *notes = &search->notes[value->index];

  notes->is_constant = value->kind != GSCHED_IR_READ || value->read.buffer->constant != NULL;
  notes->has_windows = value->kind == GSCHED_IR_VIEW && makes_windows (value);
  for (guint32 i = 0; i < value->n_operands; i++)
    {
      const Notes *operand = &search->notes[value->operands[i]->index];
      gboolean keeps_form =
          value->kind == GSCHED_IR_MAP || (value->kind == GSCHED_IR_RESHAPE && operand->form == FORM_STATISTIC);

      notes->is_constant &= operand->is_constant;
      notes->has_windows |= operand->has_windows && (value->kind == GSCHED_IR_MAP || gsched_ir_only_moves (value));
      if (keeps_form && operand->found_at > notes->found_at)
        {
          notes->form = operand->form;
          notes->frame = operand->frame;
          notes->found_at = operand->found_at;
        }
    }

  if (value->kind == GSCHED_IR_REDUCE && !gsched_ir_is_empty (value))
    describe_reduce (search, value, notes);
  if (value->kind == GSCHED_IR_VIEW && search->notes[value->operands[0]->index].form == FORM_STATISTIC)
    {
      Frame frame = { .like = value, .axes = gsched_ir_find_spread_axes (value) };

      if (frame.axes != 0)
        *notes = (Notes){ .form = FORM_ELEMENTS, .frame = frame, .found_at = value->index };
    }
}

/* From the users to their operands */

static void
note_use (const Search *search, const GschedIrValue *value, Group *user, gboolean is_reduced)
{
  Notes *notes = &search->notes[value->index];

  if (!notes->is_used)
    notes->users = user;
  else if (notes->users != user)
    notes->users = NULL;
  notes->is_only_reduced = is_reduced && !notes->is_used;
  notes->is_used = TRUE;
}

static gboolean
may_join (const Search *search, const GschedIrValue *value, const Group *group)
{
  const Notes *notes = &search->notes[value->index];

  if (group == NULL || group->n_members == MAX_MEMBERS || value->block != group->root->block)
    return FALSE;
  if (!gsched_may_share_a_kernel (search->target, value->origin, group->root->origin))
    return FALSE;

  if (notes->form == FORM_ELEMENTS)
    return are_same_frames (notes->frame, group->frame);
  if (gsched_ir_get_n_elements (value) != gsched_ir_get_n_elements (group->frame.like) / get_row_length (group->frame))
    return FALSE;
  return value->kind != GSCHED_IR_REDUCE ||
         (group->n_totals < GSCHED_MAX_TOTALS && find_reduced (value, group->frame) != NULL);
}

static Group *
find_group (const Search *search, Value value)
{
  const Notes *notes = &search->notes[value->index];
  Group *group;

  if (notes->form == FORM_NONE)
    return NULL;
  if (may_join (search, value, notes->users))
    return notes->users;

  /* Elements that only go into another reduction, as in an ArgMax, are better not stored at all. */
  if (gsched_ir_only_moves (value) || (notes->form == FORM_ELEMENTS && notes->is_only_reduced))
    return NULL;
  group = gsched_ir_allocate (search->ir, sizeof (Group));
  *group = (Group){ .root = value, .frame = notes->frame };
  return group;
}

/* What a member of @group, which may be NULL, is computed from. */
static Value
get_operand (const GschedIrValue *value, guint32 index, const Group *group)
{
  if (group != NULL && value->kind == GSCHED_IR_REDUCE)
    return find_reduced (value, group->frame);
  return value->operands[index];
}

static void
place (const Search *search, Value value)
{
  Notes *notes = &search->notes[value->index];
  gboolean is_reduced = value->kind == GSCHED_IR_REDUCE || (gsched_ir_only_moves (value) && notes->is_only_reduced);
  Group *group = find_group (search, value);

  if (group != NULL)
    {
      notes->group = group;
      notes->next_member = group->first_member;
      group->first_member = value;
      group->n_members++;
      if (value->kind == GSCHED_IR_REDUCE)
        group->n_totals++;
    }
  for (guint32 i = 0; i < value->n_operands; i++)
    note_use (search, get_operand (value, i, group), group, is_reduced);
}

/* Replacing a group */

static gboolean
is_enclosed_by (const Search *search, const GschedIrValue *value, const Group *group)
{
  return search->notes[value->index].group == group && search->notes[value->index].is_enclosed;
}

static void
mark_enclosed (const Search *search, Group *group)
{
  for (Value member = group->first_member; member != NULL; member = search->notes[member->index].next_member)
    {
      Notes *notes = &search->notes[member->index];

      notes->is_enclosed = member->kind == GSCHED_IR_REDUCE;
      for (guint32 i = 0; i < member->n_operands; i++)
        notes->is_enclosed |= is_enclosed_by (search, member->operands[i], group);

      for (guint32 i = 0; notes->is_enclosed && i < member->n_operands; i++)
        {
          const GschedIrValue *operand = get_operand (member, i, group);

          if (is_enclosed_by (search, operand, group) || gsched_ir_find_literal (operand) != NULL)
            continue;
          /* Each use of a statistic gets a view of its own. */
          if (search->notes[operand->index].counted_by != group || !have_same_shape (operand, group->frame.like))
            group->n_inputs++;
          search->notes[operand->index].counted_by = group;
        }
    }
}

/* The frame's shape, with a length of 1 along the rows. */
static GschedShape
get_statistic_shape (Frame frame)
{
  GschedShape shape = gsched_ir_get_shape (frame.like);

  for (guint axis = 0; axis < shape.rank; axis++)
    if (frame.axes & 1U << axis)
      shape.dims[axis] = gsched_dim (1);
  return shape;
}

static Value
copy_operand (const Search *search, Value operand, const Group *group)
{
  GschedShape whole = gsched_ir_get_shape (group->frame.like);
  GschedShape statistic = get_statistic_shape (group->frame);

  if (is_enclosed_by (search, operand, group))
    return search->notes[operand->index].copy;
  if (have_same_shape (operand, group->frame.like))
    return operand;
  return gsched_ir_broadcast (gsched_ir_reshape (operand, &statistic), &whole);
}

static Value
copy_member (const Search *search, const GschedIrValue *member, const Group *group)
{
  GschedShape shape = gsched_ir_get_shape (group->frame.like);
  GschedIrKind kind = member->kind == GSCHED_IR_REDUCE ? GSCHED_IR_TOTAL : GSCHED_IR_MAP;
  Value operands[GSCHED_MAX_OPCODE_OPERANDS] = { NULL };
  Value copy;

  search->ir->origin = member->origin;
  for (guint32 i = 0; i < member->n_operands; i++)
    operands[i] = copy_operand (search, get_operand (member, i, group), group);
  if (gsched_ir_only_moves (member))
    return operands[0];

  copy = gsched_ir_add_value (search->ir, kind, member->dtype, &shape, operands, member->n_operands);
  copy->opcode = member->opcode;
  return copy;
}

static gboolean
is_worth_enclosing (const Search *search, const GschedIrValue *value)
{
  const Notes *notes = &search->notes[value->index];

  /* One reduction with maps after it is a kernel already. */
  return notes->group != NULL && notes->group->root == value &&
         notes->group->n_totals >= (notes->form == FORM_STATISTIC ? 2 : 1);
}

static void
enclose (Value root, gpointer data)
{
  const Search *search = data;
  Notes *notes = &search->notes[root->index];
  Group *group = notes->group;
  GschedShape shape;
  Value rows;

  if (!is_worth_enclosing (search, root))
    return;
  mark_enclosed (search, group);
  if (group->n_inputs >= search->target->max_arguments)
    return;

  for (Value member = group->first_member; member != NULL; member = search->notes[member->index].next_member)
    if (search->notes[member->index].is_enclosed)
      search->notes[member->index].copy = copy_member (search, member, group);

  shape = notes->form == FORM_STATISTIC ? get_statistic_shape (group->frame) : gsched_ir_get_shape (root);
  rows = gsched_ir_add_value (search->ir, GSCHED_IR_ROWS, root->dtype, &shape, &notes->copy, 1);
  rows->rows.axes = group->frame.axes;
  rows->rows.n_inputs = group->n_inputs;
  gsched_ir_replace (root, rows);
}

static gboolean
has_reduction (const GschedIr *ir)
{
  GSCHED_EACH (value, &ir->values)
    if ((*value)->kind == GSCHED_IR_REDUCE)
      return TRUE;
  return FALSE;
}

void
gsched_enclose_rows (GschedIr *ir, const GschedTarget *target)
{
  g_autofree Notes *notes = NULL;
  Search search = { .ir = ir, .target = target };
  gboolean has_group = FALSE;

  if (!target->fuses || !has_reduction (ir))
    return;

  search.notes = notes = g_new0 (Notes, ir->values.len);
  GSCHED_EACH (value, &ir->values)
    describe (&search, *value);

  GSCHED_EACH (statement, &ir->statements)
    if (statement->kind == GSCHED_IR_STORE)
      note_use (&search, statement->value, NULL, FALSE);
  for (guint32 index = ir->values.len; index-- > 0;)
    if (notes[index].is_used)
      place (&search, ir->values.data[index]);

  GSCHED_EACH (value, &ir->values)
    has_group |= is_worth_enclosing (&search, *value);
  if (!has_group)
    return;
  gsched_ir_rewrite (ir, enclose, &search);
  gsched_ir_drop_unneeded (ir);
}
