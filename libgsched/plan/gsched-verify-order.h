/* Answers, from a finished schedule alone, whether one step is sure to end before another starts: the happens-before
 * relation. Two steps of one body are taken to be of the same round, since rounds never overlap.
 *
 * The verifier owns a GschedPrecedence, which borrows the schedule and the model. A query changes its scratch space,
 * so it is for one thread.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "plan/gsched-schedule.h"

typedef struct _GschedPrecedence GschedPrecedence;

/* Fails if the chunks and layers are not well formed. */
GschedPrecedence *
gsched_precedence_new (const GschedSchedule *schedule, const GschedMachineModel *model, GError **error);
void gsched_precedence_free (GschedPrecedence *precedence);
gboolean gsched_precedence_holds (GschedPrecedence *precedence, guint32 earlier, guint32 later);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GschedPrecedence, gsched_precedence_free)
