/* An ONNX file's messages (onnx.proto), and its weights. It has one owner, and no lock.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "base/gsched-array.h"
#include "onnx.pb-c.h"

typedef struct
{
  Onnx__Model *proto; /* every string in it is UTF-8 */
  GPtrArray *blocks;  /* of GBytes. A tensor's “raw” field holds a guint32 index into these, and not its bytes */
  GFile *source;
  GCancellable *cancellable;
  GHashTable *files;  /* the path of an external file → its GschedFileParts */
  GHashTable *arrays; /* a tensor that has been read → its GschedArray */
} GschedOnnxFile;

void gsched_onnx_file_init (GschedOnnxFile *file, GFile *source, GCancellable *cancellable);
void gsched_onnx_file_clear (GschedOnnxFile *file);
/* It overwrites @data, which must be from malloc(). */
gboolean gsched_onnx_file_parse (GschedOnnxFile *file, guint8 *data, gsize size, GError **error);
/* The tensor's element type must be one that we have. The array lasts as long as @file. */
const GschedArray *gsched_onnx_file_read_tensor (GschedOnnxFile *file, const Onnx__Tensor *tensor, GError **error);

/* NULL for an element type that we do not have. */
const GschedDtype *gsched_onnx_find_dtype (gint64 code);
/* The name of such a type, to be freed. */
char *gsched_onnx_name_missing_type (gint64 code);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (GschedOnnxFile, gsched_onnx_file_clear)
