/* Text as editors save it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include <glib.h>

/* Drops a byte order mark, and turns UTF-16 that has one into UTF-8. NULL if that is damaged. */
GBytes *gsched_text_decode (GBytes *saved);
