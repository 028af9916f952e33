/* The library's version, and the macros that export its symbols.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#if !defined(GSCHED_INSIDE) && !defined(GSCHED_COMPILATION)
#error "Only <gsched.h> can be included directly."
#endif

#include <glib.h>

G_BEGIN_DECLS

/**
 * GSCHED_MAJOR_VERSION:
 *
 * The major version of the headers.
 */
#define GSCHED_MAJOR_VERSION (0)

/**
 * GSCHED_MINOR_VERSION:
 *
 * The minor version of the headers.
 */
#define GSCHED_MINOR_VERSION (1)

/**
 * GSCHED_MICRO_VERSION:
 *
 * The micro version of the headers.
 */
#define GSCHED_MICRO_VERSION (0)

/**
 * GSCHED_VERSION_STRING:
 *
 * The version of the headers, as text.
 */
#define GSCHED_VERSION_STRING "0.1.0"

/**
 * GSCHED_CHECK_VERSION:
 * @major: a major version
 * @minor: a minor version
 * @micro: a micro version
 *
 * Whether the headers are of this version or a later one.
 */
#define GSCHED_CHECK_VERSION(major, minor, micro)                          \
  (GSCHED_MAJOR_VERSION != (major)   ? GSCHED_MAJOR_VERSION > (major)      \
   : GSCHED_MINOR_VERSION != (minor) ? GSCHED_MINOR_VERSION > (minor)      \
                                     : GSCHED_MICRO_VERSION >= (micro))

#ifndef __GI_SCANNER__
#define GSCHED_AVAILABLE_IN_ALL __attribute__ ((visibility ("default"))) extern
#else
#define GSCHED_AVAILABLE_IN_ALL extern
#endif

G_END_DECLS
