/* The accessors of a C kernel's call.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "api/gsched-invocation.h"

#include "device/gsched-backend.h"
#include "kernel/gsched-kernel-def.h"

/**
 * GschedInvocation:
 *
 * One call of a [callback@Gsched.KernelFunc]. It lasts until the function returns.
 */

/**
 * gsched_invocation_get_arg:
 * @self: an invocation
 * @index: which argument
 * @size: (out) (optional): return location for its size in bytes
 *
 * Gets the memory of an argument, whole, whatever part of the work this call is for.
 *
 * Returns: (transfer none) (nullable) (array length=size) (element-type guint8): the bytes, or %NULL if there are none
 */
gpointer
gsched_invocation_get_arg (GschedInvocation *self, guint index, gsize *size)
{
  g_return_val_if_fail (index < self->command->n_regions, NULL);

  if (size != NULL)
    *size = self->command->regions[index].size;
  return gsched_region_pointer (&self->command->regions[index]);
}

/**
 * gsched_invocation_get_params:
 * @self: an invocation
 *
 * Gets the parameters: laid out as the shader's push constants if the kernel has a shader, and else
 * as a C struct with the members of its signature.
 *
 * Returns: (transfer none): their address
 */
gconstpointer
gsched_invocation_get_params (GschedInvocation *self)
{
  return self->command->data;
}

/**
 * gsched_invocation_get_constant:
 * @self: an invocation
 * @name: a specialization constant of the kernel's shader
 *
 * Gets the value that the shader would see.
 *
 * Returns: (transfer none) (nullable): its address, or %NULL if there is no such constant
 */
gconstpointer
gsched_invocation_get_constant (GschedInvocation *self, const char *name)
{
  /* A kernel's routine is its first member. */
  const GschedKernelDef *def = (const GschedKernelDef *) self->command->routine;
  const GschedField *field = gsched_layout_find (def->constants, name, "constant", NULL);

  return field != NULL ? self->command->constants + field->offsets.data[0] : NULL;
}

/**
 * gsched_invocation_get_size:
 * @self: an invocation
 * @axis: 0, 1 or 2 for x, y or z
 *
 * Gets the size of the whole operation.
 *
 * Returns: the number of invocations along @axis
 */
guint64
gsched_invocation_get_size (GschedInvocation *self, guint axis)
{
  g_return_val_if_fail (axis < 3, 0);

  return self->command->size[axis];
}

/**
 * gsched_invocation_get_range:
 * @self: an invocation
 * @first: (out): return location for the first index
 * @past: (out): return location for the index after the last
 *
 * Gets the part of the operation that this call is to do. The invocation (x, y, z) has the index
 * x + size_x × (y + size_y × z).
 */
void
gsched_invocation_get_range (GschedInvocation *self, guint64 *first, guint64 *past)
{
  *first = self->first;
  *past = self->past;
}

/**
 * gsched_invocation_is_cancelled:
 * @self: an invocation
 *
 * Tells a long kernel whether to give up. One that does must return %FALSE.
 *
 * Returns: whether the work was cancelled
 */
gboolean
gsched_invocation_is_cancelled (GschedInvocation *self)
{
  return self->submission->is_cancelled != NULL && self->submission->is_cancelled (self->submission);
}
