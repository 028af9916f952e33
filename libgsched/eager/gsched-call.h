/* A call is one eager kernel or callback with its arguments, before it has a device. It lives on its caller's stack:
 * the job that is made from it copies what it needs.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "eager/gsched-prepared-kernel.h"
#include "run/memory/gsched-storage.h"

/* A call with no more arguments than this needs no allocation. */
#define GSCHED_CALL_INLINE_ARGS 8

typedef struct
{
  GschedExtent extent; /* holds a reference, which dispatching may exchange for one to a bounce buffer */
  GschedAccess access;
  const GschedArrayType *type; /* borrowed; NULL unless it is a user's buffer */
  GschedReplica *replica;      /* where dispatching has put the bytes; NULL if there are none */
  gboolean is_image;           /* on a GPU; never if it is empty */
  GschedImageType image;
} GschedCallArg;

typedef struct
{
  GschedPreparedKernel *kernel; /* borrowed; NULL for a callback */
  GschedRoutine *callback;      /* its job takes it over, if the call gets a ticket */
  const guint8 *params;         /* borrowed */
  guint64 size[3];
  GschedCallArg *args;
  guint32 n_args;
  gboolean has_size_from; /* the last of @args is for no binding, but the count that lowers @size */
  gboolean is_size_signed;
  GschedCallArg inline_args[GSCHED_CALL_INLINE_ARGS];
} GschedCall;

/* A call of one invocation, with no arguments and room for @max_args. It leaves @inline_args unwritten. */
static inline void
gsched_call_init (GschedCall *call, gsize max_args)
{
  call->kernel = NULL;
  call->callback = NULL;
  call->params = NULL;
  for (guint axis = 0; axis < 3; axis++)
    call->size[axis] = 1;
  call->args = max_args > GSCHED_CALL_INLINE_ARGS ? g_new (GschedCallArg, max_args) : call->inline_args;
  call->n_args = 0;
  call->has_size_from = call->is_size_signed = FALSE;
}

/* Takes over the reference of @extent. */
static inline void
gsched_call_add_arg (GschedCall *call, GschedExtent extent, GschedAccess access)
{
  call->args[call->n_args++] = (GschedCallArg){ .extent = extent, .access = access };
}

/* The image that the argument is on the device with that index, or NULL for linear bytes. */
static inline const GschedImageType *
gsched_call_arg_get_image (const GschedCallArg *arg, guint device)
{
  return G_UNLIKELY (arg->is_image) && device != GSCHED_HOST ? &arg->image : NULL;
}

static inline void
gsched_call_clear (GschedCall *call)
{
  for (guint32 i = 0; i < call->n_args; i++)
    gsched_extent_clear (&call->args[i].extent);
  if (call->args != call->inline_args)
    g_free (call->args);
}
