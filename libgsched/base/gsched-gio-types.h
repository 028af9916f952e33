/* The types of GIO that internal headers name. Only a file that calls GIO includes <gio/gio.h>, which takes the
 * compiler and the linter twice as long as the rest of GLib.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

typedef struct _GCancellable GCancellable;
typedef struct _GFile GFile;
