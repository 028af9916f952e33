/* The public class of a tensor, around a GschedTensorDef.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "api/gsched-graph-private.h"
#include "gsched-enum-types.h"

/**
 * GschedTensor:
 *
 * An array in a [class@Gsched.Graph], or a view of part of one. It has no bytes of its own.
 *
 * The graph makes and owns its tensors. One that outlives its graph keeps its name, type and shape.
 */
struct _GschedTensor
{
  GObject parent_instance;
  GschedTensorDef *def;
};

/* What a tensor that g_object_new() made shows. Nothing writes it. */
static GschedTensorDef blank = { .name = (char *) "" };

enum
{
  PROP_NAME = 1,
  PROP_DTYPE,
  PROP_SHAPE,
  PROP_ROLE
};

G_DEFINE_FINAL_TYPE (GschedTensor, gsched_tensor, G_TYPE_OBJECT)

static void
gsched_tensor_finalize (GObject *object)
{
  GschedTensor *self = GSCHED_TENSOR (object);

  if (self->def != &blank)
    gsched_tensor_def_unref (self->def);
  G_OBJECT_CLASS (gsched_tensor_parent_class)->finalize (object);
}

static void
gsched_tensor_get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  GschedTensor *self = GSCHED_TENSOR (object);

  switch (id)
    {
    case PROP_NAME:
      g_value_set_string (value, gsched_tensor_get_name (self));
      break;
    case PROP_DTYPE:
      g_value_set_static_string (value, gsched_tensor_get_dtype (self));
      break;
    case PROP_SHAPE:
      g_value_take_boxed (value, gsched_tensor_dup_shape (self));
      break;
    case PROP_ROLE:
      g_value_set_enum (value, self->def->role);
      break;
    default:
      G_OBJECT_WARN_INVALID_PROPERTY_ID (object, id, pspec);
    }
}

static void
gsched_tensor_class_init (GschedTensorClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  GParamFlags readable = G_PARAM_READABLE | G_PARAM_STATIC_STRINGS;

  object_class->finalize = gsched_tensor_finalize;
  object_class->get_property = gsched_tensor_get_property;

  /**
   * GschedTensor:name:
   *
   * The name, which no other tensor of the graph has.
   */
  g_object_class_install_property (object_class, PROP_NAME, g_param_spec_string ("name", NULL, NULL, NULL, readable));

  /**
   * GschedTensor:dtype:
   *
   * The type of the elements, such as `f32`.
   */
  g_object_class_install_property (object_class, PROP_DTYPE, g_param_spec_string ("dtype", NULL, NULL, NULL, readable));

  /**
   * GschedTensor:shape:
   *
   * A number or an expression for each dimension.
   */
  g_object_class_install_property (object_class, PROP_SHAPE,
                                   g_param_spec_boxed ("shape", NULL, NULL, G_TYPE_STRV, readable));

  /**
   * GschedTensor:role:
   *
   * Where the bytes come from. A view has the role of its base.
   */
  g_object_class_install_property (
      object_class, PROP_ROLE,
      g_param_spec_enum ("role", NULL, NULL, GSCHED_TYPE_ROLE, GSCHED_ROLE_TEMPORARY, readable));
}

static void
gsched_tensor_init (GschedTensor *self)
{
  self->def = &blank;
}

GschedTensor *
gsched_tensor_wrap (GschedTensorDef *def)
{
  GschedTensor *self;

  if (def == NULL)
    return NULL;

  gsched_assert (def->graph != NULL && def->graph->wrapper != NULL);
  self = g_atomic_pointer_get (&def->wrapper);
  if (self != NULL)
    return self;

  self = g_object_new (GSCHED_TYPE_TENSOR, NULL);
  self->def = gsched_refcounted_ref (def);
  return gsched_wrapper_publish (&def->wrapper, self);
}

GschedTensorDef *
gsched_tensor_get_def (GschedTensor *self)
{
  return GSCHED_IS_TENSOR (self) ? self->def : NULL;
}

GschedTensorDef **
gsched_tensors_get_defs (GschedTensor *const *tensors, gsize count)
{
  GschedTensorDef **defs = g_new (GschedTensorDef *, count);

  for (gsize i = 0; i < count; i++)
    defs[i] = gsched_tensor_get_def (tensors[i]);
  return defs;
}

/**
 * gsched_tensor_get_name:
 * @self: a tensor
 *
 * Gets the name that it was given, or a made-up one.
 *
 * Returns: the name
 */
const char *
gsched_tensor_get_name (GschedTensor *self)
{
  g_return_val_if_fail (GSCHED_IS_TENSOR (self), NULL);

  return self->def->name;
}

/**
 * gsched_tensor_get_dtype:
 * @self: a tensor
 *
 * Gets the type of the elements.
 *
 * Returns: its short name, such as `f32`
 */
const char *
gsched_tensor_get_dtype (GschedTensor *self)
{
  g_return_val_if_fail (GSCHED_IS_TENSOR (self), NULL);

  return self->def->dtype != NULL ? self->def->dtype->name : "";
}

/**
 * gsched_tensor_dup_shape:
 * @self: a tensor
 *
 * Gets the shape as it was declared. [method@Gsched.Plan.get_shape] gives the numbers.
 *
 * Returns: (transfer full): a number or an expression for each dimension
 */
char **
gsched_tensor_dup_shape (GschedTensor *self)
{
  g_return_val_if_fail (GSCHED_IS_TENSOR (self), NULL);

  return gsched_value_to_texts (&self->def->shape);
}

/**
 * gsched_tensor_get_role:
 * @self: a tensor
 *
 * Gets where the bytes come from.
 *
 * Returns: the role
 */
GschedRole
gsched_tensor_get_role (GschedTensor *self)
{
  g_return_val_if_fail (GSCHED_IS_TENSOR (self), GSCHED_ROLE_TEMPORARY);

  return self->def->role;
}

/**
 * gsched_tensor_get_graph:
 * @self: a tensor
 *
 * Gets the graph that the tensor belongs to. A tensor does not keep its graph alive.
 *
 * Returns: (transfer none) (nullable): the graph, or %NULL once that is gone
 */
GschedGraph *
gsched_tensor_get_graph (GschedTensor *self)
{
  g_return_val_if_fail (GSCHED_IS_TENSOR (self), NULL);

  return self->def->graph != NULL ? self->def->graph->wrapper : NULL;
}

/**
 * gsched_tensor_get_base:
 * @self: a tensor
 *
 * Gets what a view is a part of.
 *
 * Returns: (transfer none) (nullable): the base, or %NULL if this is no view
 */
GschedTensor *
gsched_tensor_get_base (GschedTensor *self)
{
  g_return_val_if_fail (GSCHED_IS_TENSOR (self), NULL);

  if (self->def->graph == NULL)
    return NULL;
  return gsched_tensor_wrap (self->def->base);
}

/**
 * gsched_tensor_start_as_zeros:
 * @self: a temporary or an output, and no view
 * @error: return location for an error
 *
 * Makes the tensor start each run as zeros. One whose first operation both reads and writes it, such
 * as a histogram, does so anyway.
 *
 * Returns: whether the tensor is of a kind that can
 */
gboolean
gsched_tensor_start_as_zeros (GschedTensor *self, GError **error)
{
  g_return_val_if_fail (GSCHED_IS_TENSOR (self), FALSE);

  if (self->def == &blank)
    return TRUE;
  return gsched_tensor_def_start_as_zeros (self->def, error);
}
