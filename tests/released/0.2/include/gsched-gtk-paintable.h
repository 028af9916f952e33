/* A paintable that shows a filter's result. It belongs to GTK's thread.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#if !defined(GSCHED_GTK_INSIDE) && !defined(GSCHED_GTK_COMPILATION)
#error "Only <gsched-gtk.h> can be included directly."
#endif

#include <gsched.h>
#include <gtk/gtk.h>

G_BEGIN_DECLS

#define GSCHED_GTK_TYPE_PAINTABLE (gsched_gtk_paintable_get_type ())

GSCHED_AVAILABLE_IN_0_2
G_DECLARE_FINAL_TYPE (GschedGtkPaintable, gsched_gtk_paintable, GSCHED_GTK, PAINTABLE, GObject)

GSCHED_AVAILABLE_IN_0_2
GschedGtkPaintable *gsched_gtk_paintable_new (GschedFilter *filter);

GSCHED_AVAILABLE_IN_0_2
GschedFilter *gsched_gtk_paintable_get_filter (GschedGtkPaintable *self);
GSCHED_AVAILABLE_IN_0_2
void gsched_gtk_paintable_set_filter (GschedGtkPaintable *self, GschedFilter *filter);

G_END_DECLS
