/* Makes images of a call's buffers, by the same rules as compile/gsched-images.c has for a node's tensors.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "eager/gsched-call-images.h"

static const GschedBinding *
get_binding (const GschedCall *call, guint32 index)
{
  return &call->kernel->variant.bindings->data[index];
}

/* Whether two arguments share bytes that lie in different memory on a GPU. */
static gboolean
differ_in_layout (const GschedCallArg *a, const GschedCallArg *b)
{
  if (a->extent.storage != b->extent.storage || a->extent.size == 0 || b->extent.size == 0 ||
      !gsched_extents_overlap (a->extent, b->extent))
    return FALSE;
  return !gsched_call_args_share_layout (a, b) || (a->is_image && a->extent.offset != b->extent.offset);
}

/* A write to one layout would not show in the other, and of two writes one would be lost. */
static gboolean
check_aliases (const GschedCall *call, guint32 written, GError **error)
{
  for (guint32 other = 0; other < call->n_args; other++)
    if (call->args[other].access != GSCHED_ACCESS_NONE && differ_in_layout (&call->args[written], &call->args[other]))
      return gsched_fail (error, INVALID,
                          "It writes the binding “%s”, and “%s” has bytes of that buffer in another layout. An image "
                          "that a kernel writes cannot also be its buffer or a different image, nor the reverse; give "
                          "one of them a copy",
                          get_binding (call, written)->name, get_binding (call, other)->name);
  return TRUE;
}

gboolean
gsched_call_find_images (GschedCall *call, GError **error)
{
  for (guint32 i = 0; i < call->n_args; i++)
    {
      const GschedBinding *binding = get_binding (call, i);
      GschedCallArg *arg = &call->args[i];

      if (!gsched_binding_is_image (binding))
        continue;

      /* An image that the code never names takes any buffer, and none of its bytes. */
      if (binding->is_unused)
        arg->extent.size = 0;
      else if (!gsched_image_type_init (&arg->image, &binding->image, arg->type, error))
        return gsched_fail_in (error, "Binding “%s”: ", binding->name);
      arg->is_image = arg->extent.size > 0;
    }

  for (guint32 i = 0; i < call->n_args; i++)
    if ((call->args[i].access & GSCHED_ACCESS_WRITE) && !check_aliases (call, i, error))
      return FALSE;
  return TRUE;
}

gboolean
gsched_call_check_count_layout (const GschedCall *call, GError **error)
{
  const GschedCallArg *count = &call->args[call->n_args - 1];

  gsched_assert (call->has_size_from);

  for (guint32 i = 0; i + 1 < call->n_args; i++)
    if ((call->args[i].access & GSCHED_ACCESS_WRITE) && differ_in_layout (&call->args[i], count))
      return gsched_fail (error, INVALID, "It has bytes of the image “%s”, which the kernel writes; give it a copy",
                          get_binding (call, i)->name);
  return TRUE;
}

gboolean
gsched_call_find_image_size (GschedCall *call, gboolean *writes_image, GError **error)
{
  const GschedBinding *first = NULL;

  for (guint32 i = 0; i < call->n_args; i++)
    {
      const GschedBinding *binding = get_binding (call, i);
      guint64 size[3];

      if (!gsched_binding_is_image (binding) || !(binding->access & GSCHED_ACCESS_WRITE))
        continue;

      gsched_image_type_get_size (&call->args[i].image, size);
      if (first != NULL && memcmp (size, call->size, sizeof size) != 0)
        return gsched_fail (error, INVALID, "It needs a size, since it writes the images “%s” and “%s”, which differ",
                            first->name, binding->name);
      first = binding;
      memcpy (call->size, size, sizeof size);
    }
  *writes_image = first != NULL;
  return TRUE;
}
