/* Turns text as editors save it into plain UTF-8.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include <glib.h>

/* Drops a byte order mark, and turns UTF-16 that has one into UTF-8. Returns NULL if the UTF-16 is damaged. Other
 * text is not checked. */
GBytes *gsched_text_decode (GBytes *saved);
