/* Queues the routines of a NaN check around an eager operation.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "eager/gsched-checked-work.h"

#include "compile/gsched-nan-check.h"
#include "eager/gsched-dispatch.h"

/* Each holds its storage. */
typedef GSCHED_VECTOR (GschedExtent) Extents;

static void
extents_clear (Extents *extents)
{
  GSCHED_EACH (extent, extents)
    gsched_extent_clear (extent);
  gsched_vector_clear (extents);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Extents, extents_clear)

static void
extents_add (Extents *extents, GschedExtent extent)
{
  gsched_storage_ref (extent.storage);
  gsched_vector_push (extents, extent);
}

/* Takes over @routine. It only writes, as far as jobs know, so an earlier failure of these bytes does not fail it. */
static guint64
queue_routine (
    GschedTracker *tracker, GschedRoutine *routine, const Extents *extents, GschedWorkSettings settings, GError **error)
{
  GschedCall call;
  guint64 ticket;

  gsched_call_init (&call, extents->len);
  call.callback = routine;
  GSCHED_EACH (extent, extents)
    {
      gsched_storage_ref (extent->storage);
      gsched_call_add_arg (&call, *extent, GSCHED_ACCESS_WRITE);
    }

  settings.device = NULL;
  settings.start_us = gsched_now_us ();
  ticket = gsched_dispatch (tracker, &call, &settings, error);
  if (ticket == 0)
    gsched_callback_routine_free (routine);
  gsched_call_clear (&call);
  return ticket;
}

/* If the operation @ticket fails, the inspection fails with its error. */
static guint64
queue_inspection (GschedTracker *tracker, GschedNanCheck *check, const Extents *extents, guint64 ticket, GError **error)
{
  GschedWorkSettings settings = { .priority = GSCHED_PRIORITY_LOW, .after = &ticket, .n_after = 1 };

  return queue_routine (tracker, gsched_nan_check_new_inspect (check), extents, settings, error);
}

static gboolean
is_only_written (const GschedCall *call, const GschedCallArg *arg)
{
  for (const GschedCallArg *other = call->args; other < call->args + call->n_args; other++)
    if (other != arg && other->extent.storage == arg->extent.storage &&
        gsched_extents_overlap (other->extent, arg->extent))
      return FALSE;
  return arg->access == GSCHED_ACCESS_WRITE;
}

/* Adds the call's float results to @check, and gives the arguments of its routines. */
static void
list_results (GschedTracker *tracker, const GschedCall *call, GschedNanCheck *check, Extents *extents)
{
  for (guint32 i = 0; i < call->n_args; i++)
    {
      const GschedCallArg *arg = &call->args[i];
      g_autofree char *description = NULL;

      if (arg->type == NULL || !gsched_nan_check_applies (arg->type, arg->access))
        continue;
      if (call->kernel != NULL)
        description = g_strdup_printf ("the argument “%s”", call->kernel->variant.bindings->data[i].name);
      else
        description = g_strdup_printf ("argument %u", i + 1);
      gsched_nan_check_add (check, description, arg->type, is_only_written (call, arg));
      extents_add (extents, arg->extent);
    }

  for (guint32 i = 0, n_results = extents->len; i < n_results; i++)
    {
      GschedExtent copy = { .size = extents->data[i].size };

      copy.storage = gsched_storage_new (tracker->engine->memory, copy.size, GSCHED_CONTENTS_UNSPECIFIED);
      gsched_vector_push (extents, copy);
    }
}

guint64
gsched_dispatch_checked (GschedTracker *tracker, GschedCall *call, const GschedWorkSettings *settings, GError **error)
{
  const char *node = call->kernel != NULL ? call->kernel->variant.kernel->name : "callback";
  g_autoptr (GschedNanCheck) check = gsched_nan_check_new (node);
  g_autoptr (GError) refusal = NULL;
  g_auto (Extents) extents = { 0 };
  guint64 saving, ticket, inspection;

  list_results (tracker, call, check, &extents);
  if (extents.len == 0)
    return gsched_dispatch (tracker, call, settings, error);

  saving = queue_routine (tracker, gsched_nan_check_new_save (check), &extents, *settings, error);
  if (saving == 0)
    return 0;
  ticket = gsched_dispatch (tracker, call, settings, error);

  /* Even if the call is refused, the inspection must take the markers out again. */
  inspection = queue_inspection (tracker, check, &extents, ticket != 0 ? ticket : saving, &refusal);
  if (ticket == 0)
    return 0;
  if (inspection != 0)
    return inspection;

  /* The call is queued and cannot be recalled, so it keeps its own ticket. */
  g_warning ("“%s” is not checked for NaNs: %s", node, refusal->message);
  return ticket;
}

guint64
gsched_check_result (GschedTracker *tracker,
                     guint64 ticket,
                     const char *node,
                     const char *description,
                     const GschedArrayType *type,
                     GschedExtent extent,
                     GError **error)
{
  g_autoptr (GschedNanCheck) check = NULL;
  g_auto (Extents) extents = { 0 };

  if (ticket == 0 || !gsched_nan_check_applies (type, GSCHED_ACCESS_WRITE))
    return ticket;

  check = gsched_nan_check_new (node);
  gsched_nan_check_add (check, description, type, FALSE);
  extents_add (&extents, extent);
  return queue_inspection (tracker, check, &extents, ticket, error);
}
