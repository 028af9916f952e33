/* Calls an operator's function, and reads its attributes for it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "ops/gsched-op-call.h"

#include "ir/gsched-ir-values.h"

/* Arguments and results */

GschedIrValue *
gsched_op_get_arg (const GschedOpCall *call, guint index)
{
  return index < call->n_args ? call->args[index] : NULL;
}

gboolean
gsched_op_check_rank (const GschedIrValue *value, guint least, guint most)
{
  if (least == most && value->rank != least)
    gsched_ir_fail (value->ir, "It takes %u axes, and %s was given", least, gsched_ir_describe (value));
  else if (value->rank < least || value->rank > most)
    gsched_ir_fail (value->ir, "It takes %u to %u axes, and %s was given", least, most, gsched_ir_describe (value));
  return !gsched_ir_has_failed (value->ir);
}

void
gsched_op_check_channels (const GschedIrValue *x)
{
  if (x->rank < 2)
    gsched_ir_fail (x->ir, "It takes [N, C, …], and %s was given", gsched_ir_describe (x));
}

void
gsched_op_check_dtype (const GschedIrValue *value, const GschedIrValue *first)
{
  if (value->dtype != first->dtype)
    gsched_ir_fail (value->ir, "Its arguments are %s and %s, and must have one type", first->dtype->name,
                    value->dtype->name);
}

void
gsched_op_check_arg (GschedOpCall *call, guint index, const GschedDtype *dtype, const GschedShape *shape)
{
  const GschedIrValue *value = gsched_op_get_arg (call, index);
  g_auto (GStrv) names = NULL;

  if (value == NULL || gsched_ir_may_have_type (value, dtype, shape))
    return;

  names = g_strsplit (call->type->args, " ", -1);
  gsched_op_fail (call, "“%.*s” must be %s, and %s was given", (int) strcspn (names[index], "?"), names[index],
                  gsched_ir_describe_type (call->ir, dtype, shape), gsched_ir_describe (value));
}

void
gsched_op_give (GschedOpCall *call, GschedIrValue *value)
{
  gsched_vector_push (&call->results, (GschedOpResult){ .value = value });
}

void
gsched_op_give_optional (GschedOpCall *call, GschedIrValue *value)
{
  if (call->results.len < call->n_wanted)
    gsched_op_give (call, value);
}

void
gsched_op_give_first (GschedOpCall *call, GschedIrValue *value, guint axis, GschedIrValue *count)
{
  gsched_vector_push (&call->results, (GschedOpResult){ .value = value, .count = count, .axis = axis });
}

static gboolean
check_args (GschedOpCall *call)
{
  gboolean is_variadic = g_str_has_suffix (call->type->args, "...");

  for (guint i = 0;; i++)
    {
      const GschedIrValue *arg = gsched_op_get_arg (call, i);
      GschedOpSlot slot = gsched_op_get_slot (call->type, i);
      gboolean is_past_list = !slot.exists || (is_variadic && slot.is_optional);

      /* Past the last that is given, those that are needed are looked for up to the end of the list. */
      if (i >= call->n_args && is_past_list)
        break;
      if (arg == NULL && (is_variadic || !slot.is_optional))
        gsched_op_fail (call, "Its arguments are “%s”, and argument %u is missing", call->type->args, i + 1);
      else if (arg != NULL && !slot.exists)
        gsched_op_fail (call, "Its arguments are “%s”, and argument %u is one too many", call->type->args, i + 1);
      else if (arg != NULL && call->type->kinds != GSCHED_OP_ANY_DTYPE)
        gsched_ir_check_kinds (arg, i == 0 ? call->type->kinds : GSCHED_KINDS_ALL);
    }
  return !gsched_op_has_failed (call);
}

gboolean
gsched_op_call (GschedOpCall *call, GError **error)
{
  if (check_args (call))
    call->type->define (call);

  if (call->n_wanted > call->results.len)
    gsched_op_fail (call, "It gives %u results, and %u were asked for", call->results.len, call->n_wanted);
  if (!gsched_op_has_failed (call))
    {
      if (call->n_wanted > 0)
        call->results.len = call->n_wanted;
      return TRUE;
    }

  gsched_propagate_copy (error, call->ir->error);
  return gsched_fail_in (error, "%s: ", call->type->name);
}

void
gsched_op_define_map (GschedOpCall *call)
{
  gsched_op_give (call, gsched_ir_map (call->type->variant, gsched_op_get_arg (call, 0), gsched_op_get_arg (call, 1),
                                       gsched_op_get_arg (call, 2)));
}

/* Attributes */

gboolean
gsched_op_has (const GschedOpCall *call, const char *name)
{
  return gsched_named_values_find (call->attributes, name) != NULL;
}

int
gsched_op_count (const GschedOpCall *call, const char *name)
{
  const GschedValue *value = gsched_named_values_find (call->attributes, name);

  return value != NULL ? (int) value->len : -1;
}

gboolean
gsched_op_has_list (GschedOpCall *call, const char *name, guint count)
{
  int given = gsched_op_count (call, name);

  if (given >= 0 && given != (int) count)
    gsched_op_fail (call, "“%s” takes %u values, and %d were given", name, count, given);
  return given == (int) count;
}

static const GschedTerm *
find_term (GschedOpCall *call, const char *name, guint index)
{
  static const GschedTerm one = { .number = { .kind = GSCHED_NUMBER_SIGNED, .i = 1 } };

  if ((gint64) index < gsched_op_count (call, name))
    return &gsched_named_values_find (call->attributes, name)->data[index];
  gsched_op_fail (call, "It needs %s“%s”", gsched_op_has (call, name) ? "more values of " : "", name);
  return &one;
}

/* The number of an attribute that has one. An expression is 0 until the graph is compiled. */
static GschedNumber
get_single (GschedOpCall *call, const char *name)
{
  const GschedTerm *term = find_term (call, name, 0);

  gsched_op_has_list (call, name, 1);
  if (term->expression != NULL)
    return gsched_number_from_int (0);
  return term->number;
}

GschedDim
gsched_op_get_dim (GschedOpCall *call, const char *name, guint index)
{
  return gsched_dim_from_term (call->ir->algebra, find_term (call, name, index));
}

double
gsched_op_get_float_at (GschedOpCall *call, const char *name, guint index)
{
  const GschedTerm *term = find_term (call, name, index);

  if (term->expression == NULL)
    return gsched_number_to_double (term->number);
  gsched_op_fail (call, "“%s” takes numbers, and “%s” was given", name, term->expression);
  return 1;
}

gint64
gsched_op_get_int_at (GschedOpCall *call, const char *name, guint index)
{
  gsched_op_get_float_at (call, name, index);
  if (call->ir->error != NULL)
    return 1;
  return gsched_op_get_dim (call, name, index).addend;
}

gint64
gsched_op_get_int (GschedOpCall *call, const char *name)
{
  gsched_op_has_list (call, name, 1);
  return gsched_op_get_int_at (call, name, 0);
}

double
gsched_op_get_float (GschedOpCall *call, const char *name)
{
  return gsched_number_to_double (get_single (call, name));
}

GschedIrValue *
gsched_op_get_scalar (GschedOpCall *call, const char *name, const GschedDtype *dtype)
{
  GschedNumber number = get_single (call, name);
  GschedIrValue *value;

  if (gsched_op_has_failed (call))
    return call->ir->placeholder;

  value = gsched_ir_parameter (call->ir, dtype, number);
  g_prefix_error (&call->ir->error, "“%s”: ", name);
  return value;
}

const GschedDtype *
gsched_op_get_dtype (GschedOpCall *call, const char *name)
{
  const char *choice = GSCHED_OP_DTYPES;
  char word[sizeof "bf16"];

  for (gint64 index = gsched_op_get_int (call, name); index > 0; index--)
    choice += strcspn (choice, "|") + 1;
  g_strlcpy (word, choice, strcspn (choice, "|") + 1);
  return gsched_dtype_lookup (word, NULL);
}

const GschedDtype *
gsched_op_get_dtype_or (GschedOpCall *call, const char *name, const GschedDtype *if_left_out)
{
  if (!gsched_op_has (call, name))
    return if_left_out;
  return gsched_op_get_dtype (call, name);
}

const char *
gsched_op_get_text (GschedOpCall *call, const char *name)
{
  const GschedValue *value = gsched_named_values_find (call->attributes, name);
  char *text;

  if (value == NULL)
    {
      gsched_op_fail (call, "It needs “%s”", name);
      return "";
    }

  text = gsched_ir_allocate (call->ir, (gsize) value->len + 1);
  for (guint i = 0; i < value->len; i++)
    text[i] = (char) value->data[i].number.i;
  return text;
}

guint
gsched_op_get_axis (GschedOpCall *call, const char *name, guint rank)
{
  return gsched_ir_check_axis (call->ir, gsched_op_get_int (call, name), rank);
}

guint
gsched_op_get_axes (GschedOpCall *call, const char *name, guint rank, guint *axes)
{
  int given = gsched_op_count (call, name);
  guint count = given < 0 ? rank : (guint) given;
  guint32 seen = 0;

  for (guint i = 0; i < count; i++)
    {
      guint axis = i;

      if (given >= 0)
        axis = gsched_ir_check_axis (call->ir, gsched_op_get_int_at (call, name, i), rank);
      if (seen & 1U << axis)
        gsched_op_fail (call, "“%s” names an axis twice", name);
      if (gsched_op_has_failed (call))
        return 0;
      seen |= 1U << axis;
      axes[i] = axis;
    }
  return count;
}

guint32
gsched_op_get_axis_set (GschedOpCall *call, const char *name, guint rank)
{
  guint axes[GSCHED_MAX_RANK] = { 0 };
  guint count = gsched_op_get_axes (call, name, rank, axes);
  guint32 set = 0;

  for (guint i = 0; i < count; i++)
    set |= 1U << axes[i];
  return set;
}

GschedShape
gsched_op_get_shape (GschedOpCall *call, const char *name)
{
  int count = gsched_op_count (call, name);
  GschedShape shape = { 0 };

  if (count < 0)
    gsched_op_fail (call, "It needs “%s”", name);
  for (int i = 0; i < count && call->ir->error == NULL; i++)
    gsched_ir_shape_append (call->ir, &shape, gsched_op_get_dim (call, name, i));
  return shape;
}
