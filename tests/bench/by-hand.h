/* The baseline: add-one.comp on plain Vulkan, with a push descriptor for each dispatch. It frees nothing.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include <glib.h>

typedef struct _ByHand ByHand;

/* Opens the device of that name, with room for @max_width groups. */
ByHand *by_hand_open (const char *name, guint max_width);
/* Records @count dispatches, with a barrier after each @width of them. */
void by_hand_record (ByHand *self, guint count, guint width);
/* Submits the recording and waits for it. */
void by_hand_replay (gpointer self);
