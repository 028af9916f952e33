/* Meson precompiles this where the option b_pch is on. Parsing GIO's headers takes a third of a small file's time.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include <gio/gio.h>
