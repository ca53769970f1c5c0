/* The .bmx model file. docs/model-file.md gives its layout. */
#ifndef BELLMIX_MODEL_FILE_H
#define BELLMIX_MODEL_FILE_H

#include "bellmix/model.h"

/* Writes a temporary file beside `path` and renames it, so `path` is never half written. */
BMX_API bmx_status bmx_model_save(const bmx_model *model, const char *path);

/* Reads a model that evaluates to the same bits as the one saved.
 * A cut or corrupt file is BMX_ERR_FORMAT. */
BMX_API bmx_status bmx_model_load(const char *path, bmx_model **model);

#endif
