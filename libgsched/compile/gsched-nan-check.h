/* A NaN check finds the first NaN or infinity that one node writes, for GSCHED_DEBUG_NAN. It is two host routines:
 *
 *   save      runs before the node, and copies each float tensor that the node may write
 *   inspect   runs after it, and fails if an element is not finite and differs from the copy
 *
 * So what the node leaves alone is never reported. A node that writes the very NaN which was there would go unseen, as
 * in a plan's second run. Where the node cannot read the tensor, saving therefore replaces such elements by a marker,
 * a NaN that no arithmetic makes, and inspecting puts back those that are still marked.
 *
 * Both routines take the tensors in the order in which they were added, and then their copies. A check of a node that
 * writes every element needs no saving, and takes no copies.
 *
 * One thread builds a check. After that it never changes, and its routines hold references to it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "compile/gsched-resolved-tensors.h"

typedef struct _GschedNanCheck GschedNanCheck;

/* Whether an argument can be given a NaN by its node. */
static inline gboolean
gsched_nan_check_applies (const GschedArrayType *type, GschedAccess access)
{
  return (access & GSCHED_ACCESS_WRITE) && type->dtype->kind == GSCHED_NUMBER_FLOAT && type->bytes > 0;
}

/* @node is the name that an error starts with. */
GschedNanCheck *gsched_nan_check_new (const char *node);
/* With the float tensors that a node of an expanded graph computes, whose indices it appends to @tensors. */
GschedNanCheck *
gsched_nan_check_new_for_node (const GschedNodeDef *node, const GschedResolvedTensor *resolved, GschedIndices *tensors);
void gsched_nan_check_unref (GschedNanCheck *check);

/* An error calls the tensor by @description, such as "argument 2". @is_only_written says that the node reaches its
 * bytes through no other argument, and does not read them. */
void gsched_nan_check_add (GschedNanCheck *check,
                           const char *description,
                           const GschedArrayType *type,
                           gboolean is_only_written);

/* Each is freed with gsched_callback_routine_free(), and runs on a worker. */
GschedRoutine *gsched_nan_check_new_save (GschedNanCheck *check);
GschedRoutine *gsched_nan_check_new_inspect (GschedNanCheck *check);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GschedNanCheck, gsched_nan_check_unref)
