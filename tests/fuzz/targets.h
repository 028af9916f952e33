/* Everything that gsched parses, as functions of some bytes. Each must return, whatever they are.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include <gsched.h>

typedef struct
{
  const char *name;
  /* Returns whether the file was accepted. */
  gboolean (*read) (GFile *file, GError **error);
  /* Adds a GBytes for each of some valid files. */
  void (*add_seeds) (GPtrArray *seeds);
  /* NULL where the bytes have no structure to keep. It returns NULL for an @input that has lost it. */
  GBytes *(*mutate) (GBytes *input, GBytes *donor, GRand *random);
} FuzzTarget;

/* graph-seeds.c. The first also writes the files that its graphs name into the folder. */
void fuzz_add_graphs (GPtrArray *seeds);
void fuzz_add_machines (GPtrArray *seeds);
void fuzz_add_modules (GPtrArray *seeds);
GFile *fuzz_make_folder (void);

/* onnx-seeds.c */
void fuzz_add_nested_models (GPtrArray *seeds);

/* Each changes one part of @input, often to a part of @donor that stands in the same place. */
GBytes *fuzz_mutate_json (GBytes *input, GBytes *donor, GRand *random);
GBytes *fuzz_mutate_protobuf (GBytes *input, GBytes *donor, GRand *random);
void fuzz_append_varint (GByteArray *bytes, guint64 value);
void fuzz_append_field (GByteArray *bytes, guint64 number, gconstpointer data, guint size);

/* Aborts if there is none of that name. */
const FuzzTarget *fuzz_find_target (const char *name);
GPtrArray *fuzz_list_seeds (const FuzzTarget *target);
/* Changes @input with a part of itself or of one of @seeds. Returns NULL where the caller has to change bytes. */
GBytes *fuzz_mutate (const FuzzTarget *target, GBytes *input, GPtrArray *seeds, GRand *random);
gboolean fuzz_run (const FuzzTarget *target, const guint8 *data, gsize size);
