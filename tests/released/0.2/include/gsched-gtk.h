/* Shows gsched's filters in GTK 4. It is released with gsched, whose version macros cover it too.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#define GSCHED_GTK_INSIDE
#include "gsched-gtk-paintable.h"
#include "gsched-gtk-textures.h"
#undef GSCHED_GTK_INSIDE
