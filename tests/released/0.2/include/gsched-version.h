/* The library's version, and the macros that export its symbols and say which release added each.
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
#define GSCHED_MINOR_VERSION (2)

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
#define GSCHED_VERSION_STRING "0.2.0"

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

/**
 * GSCHED_ENCODE_VERSION:
 * @major: a major version
 * @minor: a minor version
 * @micro: a micro version
 *
 * Makes one number of a version, so that the preprocessor can compare versions.
 *
 * `GSCHED_VERSION_0_1` and `GSCHED_VERSION_0_2` are these numbers for the releases. A program may define two macros as
 * one of them before it includes `gsched.h`:
 *
 * - `GSCHED_VERSION_MAX_ALLOWED` is the newest release whose functions it means to use. The compiler warns where it
 *   uses a newer one. The default is the version of the headers.
 * - `GSCHED_VERSION_MIN_REQUIRED` is the oldest release that it works with. Older headers that know this macro give an
 *   error. The default is `GSCHED_VERSION_MAX_ALLOWED`.
 *
 * So a program that must run with gsched 0.1 is compiled with `-DGSCHED_VERSION_MAX_ALLOWED=GSCHED_VERSION_0_1`.
 *
 * Since: 0.2
 */
#define GSCHED_ENCODE_VERSION(major, minor, micro) ((major) << 24 | (minor) << 16 | (micro) << 8)

/* These mean something to a C compiler only, so bindings do not get them. */
#ifndef __GI_SCANNER__

#define GSCHED_VERSION_0_1 (GSCHED_ENCODE_VERSION (0, 1, 0))
#define GSCHED_VERSION_0_2 (GSCHED_ENCODE_VERSION (0, 2, 0))

#ifndef GSCHED_VERSION_MAX_ALLOWED
#define GSCHED_VERSION_MAX_ALLOWED (GSCHED_ENCODE_VERSION (GSCHED_MAJOR_VERSION, GSCHED_MINOR_VERSION, 0))
#endif

#ifndef GSCHED_VERSION_MIN_REQUIRED
#define GSCHED_VERSION_MIN_REQUIRED GSCHED_VERSION_MAX_ALLOWED
#endif

/* The preprocessor takes the name of a release that these headers do not know as 0. */
#if GSCHED_VERSION_MIN_REQUIRED < GSCHED_VERSION_0_1 || \
    GSCHED_VERSION_MIN_REQUIRED > GSCHED_ENCODE_VERSION(GSCHED_MAJOR_VERSION, GSCHED_MINOR_VERSION, GSCHED_MICRO_VERSION)
#error "GSCHED_VERSION_MIN_REQUIRED, whose default is GSCHED_VERSION_MAX_ALLOWED, must be a release from 0.1 to 0.2.0."
#elif GSCHED_VERSION_MAX_ALLOWED < GSCHED_VERSION_MIN_REQUIRED
#error "GSCHED_VERSION_MAX_ALLOWED must not be below GSCHED_VERSION_MIN_REQUIRED."
#endif

/* One of these stands before each public function: _ALL for those of the first release, or the release that added it. */
#define GSCHED_AVAILABLE_IN_ALL __attribute__ ((visibility ("default"))) extern

#if GSCHED_VERSION_MAX_ALLOWED < GSCHED_VERSION_0_2
#define GSCHED_AVAILABLE_IN_0_2 G_UNAVAILABLE (0, 2) GSCHED_AVAILABLE_IN_ALL
#else
#define GSCHED_AVAILABLE_IN_0_2 GSCHED_AVAILABLE_IN_ALL
#endif

#else

#define GSCHED_AVAILABLE_IN_ALL extern
#define GSCHED_AVAILABLE_IN_0_2 extern

#endif

G_END_DECLS
