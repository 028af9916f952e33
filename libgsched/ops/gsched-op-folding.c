/* Computes operators on a few known elements. Whatever it cannot do exactly, it leaves to the operator itself.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "ops/gsched-op-folding.h"

#include <math.h>

/* A whole number or a length, or else a fraction. */
typedef struct
{
  GschedDim dim;
  gboolean is_fraction;
  double fraction;
} Element;

typedef enum
{
  ADD,
  SUB,
  MUL,
  DIV,
  MIN,
  MAX,
  NEG,
  ABS,
  CLIP,
  SQRT,
  POW,
  CAST,
  FLOOR,
  CEIL,
  EQUAL,
  WHERE
} Rule;

static const struct
{
  const char *name;
  guint n_args;
} rules[] = {
  { "Add", 2 },   { "Sub", 2 },  { "Mul", 2 },   { "Div", 2 },   { "Min", 2 }, { "Max", 2 },
  { "Neg", 1 },   { "Abs", 1 },  { "Clip", 3 },  { "Sqrt", 1 },  { "Pow", 2 }, { "Cast", 1 },
  { "Floor", 1 }, { "Ceil", 1 }, { "Equal", 2 }, { "Where", 3 },
};

static gboolean
refuse (GschedOpCall *call)
{
  return gsched_op_fail (call, "It works only on shapes, and this one needs values for its named dimensions");
}

const GschedOpType gsched_folded_ops[] = {
  { "Ceil", "X", "", refuse, GSCHED_OP_ANY },
  { "Equal", "A B", "", refuse, GSCHED_OP_ANY },
  { "Floor", "X", "", refuse, GSCHED_OP_ANY },
  { "Where", "condition X Y", "", refuse, GSCHED_OP_ANY },
  { NULL },
};

/* Zero stays a fraction where it has a sign. */
static Element
from_double (double value)
{
  gboolean is_whole = value == floor (value) && fabs (value) < 0x1p53 && !(value == 0 && signbit (value));

  return (Element){ gsched_dim (is_whole ? (gint64) value : 0), !is_whole, value };
}

static double
to_double (Element element)
{
  return element.is_fraction ? element.fraction : (double) element.dim.addend;
}

static Element
read_element (GschedAlgebra *algebra, const GschedTerm *term)
{
  if (term->expression == NULL && term->number.kind != GSCHED_NUMBER_SIGNED)
    return from_double (gsched_number_to_double (term->number));
  return (Element){ gsched_dim_from_term (algebra, term) };
}

/* Rounds a number as its type would. */
static gboolean
write_element (GschedAlgebra *algebra, Element element, const GschedDtype *dtype, GschedValue *elements)
{
  GschedNumber number =
      element.is_fraction ? gsched_number_from_double (element.fraction) : gsched_number_from_int (element.dim.addend);
  guint64 stored;

  if (element.dim.atoms != NULL)
    {
      gsched_dim_append_to (algebra, element.dim, elements);
      return dtype->bits >= 32;
    }
  if (!gsched_number_store (number, dtype, &stored, NULL))
    return FALSE;
  gsched_value_add_number (elements, gsched_number_load (dtype, &stored));
  return TRUE;
}

static double
compute_floats (Rule rule, double a, double b, double c)
{
  switch (rule)
    {
    case ADD:
      return a + b;
    case SUB:
      return a - b;
    case MUL:
      return a * b;
    case DIV:
      return a / b;
    case MIN:
      return a < b || isnan (a) ? a : b;
    case MAX:
      return a > b || isnan (a) ? a : b;
    case NEG:
      return -a;
    case ABS:
      return fabs (a);
    case CLIP:
      return compute_floats (MIN, compute_floats (MAX, a, b, 0), c, 0);
    case SQRT:
      return sqrt (a);
    case POW:
      return pow (a, b);
    case FLOOR:
      return floor (a);
    case CEIL:
      return ceil (a);
    case EQUAL:
      return a == b;
    default:
      return a;
    }
}

static gboolean
is_product (GschedDim dim)
{
  return dim.atoms != NULL && dim.addend == 0 && dim.divisor == 1;
}

static GschedDim
divide_towards_zero (GschedAlgebra *algebra, GschedDim a, GschedDim b)
{
  GschedDim above = gsched_dim_divide (algebra, gsched_dim_maximum (algebra, a, gsched_dim (0)), b);
  GschedDim opposite = gsched_dim_affine (algebra, a, -1, 0, 1),
            below = gsched_dim_divide (algebra, gsched_dim_maximum (algebra, opposite, gsched_dim (0)), b);

  if (gsched_dim_is_length (a))
    return above;
  return gsched_dim_subtract (algebra, gsched_dim_is_length (opposite) ? gsched_dim (0) : above, below);
}

static gboolean
divide (GschedAlgebra *algebra, gboolean is_float, GschedDim a, GschedDim b, Element *result)
{
  if (is_float && (gsched_dims_equal (a, b) || (is_product (a) && is_product (b) && a.atoms == b.atoms)))
    *result = from_double ((double) a.factor / (double) b.factor);
  else if (is_float || gsched_dim_is (b, 0) || (b.atoms != NULL && !gsched_dim_is_length (b)))
    return FALSE;
  else if (a.atoms != NULL || b.atoms != NULL)
    result->dim = divide_towards_zero (algebra, a, b);
  else
    result->dim = b.addend == -1 ? gsched_dim_affine (algebra, a, -1, 0, 1) : gsched_dim (a.addend / b.addend);
  return TRUE;
}

static gboolean
compare (GschedAlgebra *algebra, GschedDim a, GschedDim b, Element *result)
{
  gboolean is_negative = b.atoms == NULL && b.addend < 0;

  result->dim = gsched_dim (gsched_dims_equal (a, b));
  return gsched_dims_equal (a, b) || gsched_dims_differ (a, b) || (is_negative && gsched_dim_is_length (a));
}

static gboolean
compute_lengths (GschedAlgebra *algebra, Rule rule, gboolean is_float, const Element *args, Element *result)
{
  static GschedDim (*const functions[]) (GschedAlgebra *, GschedDim, GschedDim) = {
    [ADD] = gsched_dim_add,     [SUB] = gsched_dim_subtract, [MUL] = gsched_dim_multiply,
    [MIN] = gsched_dim_minimum, [MAX] = gsched_dim_maximum,
  };

  GschedDim a = args[0].dim, b = args[1].dim;

  if (args[0].is_fraction || args[1].is_fraction || args[2].is_fraction || rule == SQRT || rule == POW)
    return FALSE;
  if (rule == DIV)
    return divide (algebra, is_float, a, b, result);
  if (rule == EQUAL)
    return compare (algebra, a, b, result);
  if (rule == ABS)
    result->dim =
        gsched_dim_is_length (a) ? a : gsched_dim_maximum (algebra, a, gsched_dim_affine (algebra, a, -1, 0, 1));
  else if (rule == CLIP)
    result->dim = gsched_dim_minimum (algebra, gsched_dim_maximum (algebra, a, b), args[2].dim);
  else
    result->dim =
        rule < NEG ? functions[rule](algebra, a, b) : gsched_dim_affine (algebra, a, rule == NEG ? -1 : 1, 0, 1);
  return TRUE;
}

static gboolean
compute (GschedAlgebra *algebra,
         Rule rule,
         const GschedDtype *from,
         const GschedDtype *to,
         const Element *args,
         Element *result)
{
  gboolean has_names = args[0].dim.atoms != NULL || args[1].dim.atoms != NULL || args[2].dim.atoms != NULL;

  if (rule == WHERE)
    {
      *result = args[gsched_dim_is (args[0].dim, 0) ? 2 : 1];
      return args[0].dim.atoms == NULL;
    }
  if (has_names || !gsched_dtype_is_float (from))
    return compute_lengths (algebra, rule, gsched_dtype_is_float (from), args, result);
  *result = from_double (compute_floats (rule, to_double (args[0]), to_double (args[1]), to_double (args[2])));
  if (to->kind == GSCHED_NUMBER_SIGNED || to->kind == GSCHED_NUMBER_UNSIGNED)
    *result = from_double (trunc (to_double (*result)));
  return TRUE;
}

/* Fills in the shape. Gives -1 for one that has names or is too large. */
static gint64
count_elements (GschedOpArray *array, const GschedDtype *dtype)
{
  gint64 count = 1, most = gsched_op_count_foldable (dtype);

  for (guint axis = 0; axis < array->rank; axis++)
    {
      array->shape[axis] = array->dims[axis].addend;
      if (array->dims[axis].atoms != NULL || array->shape[axis] < 0 || array->shape[axis] > most ||
          count * array->shape[axis] > most)
        return -1;
      count *= array->shape[axis];
    }
  return count;
}

static gboolean
fold_arithmetic (GschedOpCall *call, Rule rule, const GschedValue *const *known, GschedValue *elements)
{
  const GschedDtype *dtype = call->args[rule == WHERE].dtype;
  GschedOpArray y = { dtype };
  gint64 count;

  for (guint i = 0; i < call->n_args; i++)
    if (!gsched_op_broadcast (call, &y, &call->args[i]) || (i > 0 && call->args[i].dtype != dtype))
      return FALSE;
  y.dtype = rule == CAST    ? gsched_op_get_dtype (call, "to")
            : rule == EQUAL ? gsched_dtype_lookup ("bool", NULL)
                            : dtype;
  count = count_elements (&y, dtype);
  gsched_op_add_result (call, &y);
  for (gint64 index = 0; index < count; index++)
    {
      Element args[3] = { from_double (0), from_double (0), from_double (0) }, result = from_double (0);

      for (guint i = 0; i < call->n_args; i++)
        {
          GschedWalk walk = gsched_walk_broadcast (call->args[i].rank, call->args[i].shape, y.rank, y.shape);

          args[i] = read_element (call->algebra, &known[i]->data[gsched_walk_locate (&walk, index)]);
        }
      if (!compute (call->algebra, rule, dtype, y.dtype, args, &result) ||
          !write_element (call->algebra, result, y.dtype, elements))
        return FALSE;
    }
  return count >= 0;
}

/* An argument that is moved becomes the places of its elements in @pool; any other keeps its numbers. */
static gboolean
stand_in (GschedOpCall *call, GschedOpArray *arg, const GschedValue *known, GPtrArray *pool)
{
  const GschedDtype *dtype = pool != NULL ? gsched_dtype_find (GSCHED_NUMBER_SIGNED, 32) : arg->dtype;
  guint8 *elements = g_malloc0_n (known->len + 1, gsched_dtype_size (dtype));

  arg->dtype = dtype;
  arg->store = gsched_op_new_constant (call, dtype, known->len, elements);
  for (guint i = 0; i < known->len; i++)
    {
      gsched_number_store (pool != NULL ? gsched_number_from_int (pool->len) : known->data[i].number, dtype,
                           elements + (gsize) i * gsched_dtype_size (dtype), NULL);
      if (pool != NULL)
        g_ptr_array_add (pool, &known->data[i]);
    }
  return pool != NULL || !gsched_value_has_names (known);
}

static gboolean
take_moved (GschedOpArray *result, const GschedDtype *dtype, const GPtrArray *pool, GschedValue *elements)
{
  const gint32 *places = result->store->constant != NULL ? g_bytes_get_data (result->store->constant, NULL) : NULL;

  for (gint64 i = 0; places != NULL && i < result->store->count; i++)
    {
      const GschedTerm *term = pool->pdata[places[i]];

      gsched_vector_push (elements, (GschedTerm){ g_strdup (term->expression), term->number });
    }
  result->dtype = dtype;
  return g_steal_pointer (&result->store)->constant != NULL;
}

static gboolean
fold_move (GschedOpCall *call, const GschedValue *const *known, GschedValue *elements)
{
  g_autoptr (GschedRecipe) recipe = gsched_recipe_new (&(GschedTarget){ .n_workers = 1 });
  g_autofree GschedOpArray *args = g_memdup2 (call->args, call->n_args * sizeof *args);
  g_autoptr (GPtrArray) pool = g_ptr_array_new ();
  const GschedDtype *dtype = args->dtype;

  GSCHED_EACH (attribute, call->attributes)
    if (gsched_value_has_names (&attribute->value))
      return FALSE;
  call->recipe = recipe;
  call->args = args;
  for (guint i = 0; i < call->n_args; i++)
    {
      gboolean is_moved = i == 0 || g_str_has_suffix (call->type->args, "...");

      if ((is_moved && args[i].dtype != dtype) || !stand_in (call, &args[i], known[i], is_moved ? pool : NULL))
        return FALSE;
    }
  if (!gsched_op_call (call, NULL))
    return FALSE;
  GSCHED_EACH (result, &call->results)
    if (count_elements (result, dtype) < 0)
      return FALSE;
  gsched_recipe_fold (recipe, 0);
  GSCHED_EACH (result, &call->results)
    if (!take_moved (result, dtype, pool, elements))
      return FALSE;
  return TRUE;
}

static gboolean
fold_shape (GschedOpCall *call, GschedValue *elements)
{
  guint first, past;

  if (!gsched_op_call (call, NULL))
    return FALSE;
  for (gsched_op_get_shape_range (call, &first, &past); first < past; first++)
    gsched_dim_append_to (call->algebra, call->args->dims[first], elements);
  return TRUE;
}

static gboolean
fold_constant_of_shape (GschedOpCall *call, GschedValue *elements)
{
  GschedOpArray y = { gsched_op_get_dtype (call, "dtype") };
  const GschedValue *value = gsched_named_values_find (call->attributes, "value");
  gint64 count = gsched_op_get_shape (call, "shape", &y) && value->len == 1 && !gsched_value_has_names (value)
                     ? count_elements (&y, y.dtype)
                     : -1;

  gsched_op_add_result (call, &y);
  for (gint64 i = 0; i < count; i++)
    if (!write_element (call->algebra, read_element (call->algebra, value->data), y.dtype, elements))
      return FALSE;
  return count >= 0;
}

static gboolean
fold (GschedOpCall *call, const GschedValue *const *known, GschedValue *elements)
{
  if (g_str_equal (call->type->name, "Shape"))
    return fold_shape (call, elements);
  if (call->n_args == 0)
    return g_str_equal (call->type->name, "ConstantOfShape") && fold_constant_of_shape (call, elements);
  for (guint i = 0; i < call->n_args; i++)
    if (known[i] == NULL)
      return FALSE;
  if (call->type->flags & GSCHED_OP_MOVES)
    return fold_move (call, known, elements);
  for (Rule rule = ADD; rule <= WHERE; rule++)
    if (g_str_equal (rules[rule].name, call->type->name))
      return call->n_args == rules[rule].n_args && (rule != CLIP || call->attributes->len == 0) &&
             fold_arithmetic (call, rule, known, elements);
  return FALSE;
}

gboolean
gsched_op_fold (GschedOpCall *call, const GschedValue *const *known, GschedValue *elements)
{
  GschedOpCall attempt = *call;
  gboolean is_folded = fold (&attempt, known, elements);

  if (gsched_algebra_check (call->algebra, NULL) && is_folded && attempt.error == NULL &&
      (call->n_wanted == 0 || call->n_wanted == attempt.results.len))
    {
      call->results = attempt.results;
      return TRUE;
    }
  g_clear_error (&attempt.error);
  gsched_vector_clear (&attempt.results);
  gsched_value_clear (elements);
  return FALSE;
}
