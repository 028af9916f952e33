/* Translates messages, in the gettext domain "gsched". Any thread may do so.
 *
 * The gsched_fail macros translate their formats, and po/meson.build names them to xgettext. Other messages are marked
 * with _(). xgettext ends a message at any macro but those of <inttypes.h>, so a message has PRIu64 where other text
 * has G_GUINT64_FORMAT.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include <glib.h>
#include <inttypes.h>

#define _(message) gsched_gettext (message)
/* Marks a message in a table, which is translated where it is used. */
#define N_(message) message

/* Leaves errno as it is. */
const char *gsched_gettext (const char *message) G_GNUC_FORMAT (1);
