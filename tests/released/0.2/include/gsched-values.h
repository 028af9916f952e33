/* Short ways to write a GValue in C.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#if !defined(GSCHED_INSIDE) && !defined(GSCHED_COMPILATION)
#error "Only <gsched.h> can be included directly."
#endif

#include "gsched-types.h"

#if defined(__cplusplus)
/* C++ has no compound literals. */
#define _GSCHED_VALUE(type, member, content)                                                                           \
  (&static_cast<const GValue &> ([&] {                                                                                 \
    GValue gsched_value_ = { type, {} };                                                                               \
    gsched_value_.data[0].member = (content);                                                                          \
    return gsched_value_;                                                                                              \
  }()))
#else
#define _GSCHED_VALUE(type, member, content) (&(const GValue){ type, { { .member = (content) } } })
#endif

/**
 * GSCHED_INT:
 * @number: an integer
 *
 * A `const GValue *` that holds an integer, and lasts to the end of the block, or in C++ of the statement.
 */
#define GSCHED_INT(number) _GSCHED_VALUE (G_TYPE_INT64, v_int64, number)

/**
 * GSCHED_DOUBLE:
 * @number: a number
 *
 * A `const GValue *` that holds a double, and lasts to the end of the block, or in C++ of the statement.
 */
#define GSCHED_DOUBLE(number) _GSCHED_VALUE (G_TYPE_DOUBLE, v_double, number)

/**
 * GSCHED_TEXT:
 * @text: an expression, or a list such as `"w, h"`
 *
 * A `const GValue *` that holds text, and lasts to the end of the block, or in C++ of the statement.
 */
#define GSCHED_TEXT(text) _GSCHED_VALUE (G_TYPE_STRING, v_pointer, (char *) (text))
