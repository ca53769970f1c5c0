/* Models in files: our own .bmx, and other systems'. docs/model-file.md gives the formats. */
#ifndef BELLMIX_MODEL_FILE_H
#define BELLMIX_MODEL_FILE_H

#include "bellmix/model.h"

typedef enum {
    BMX_MODEL_AUTO = 0, /* what bmx_model_format_for() says */
    BMX_MODEL_BMX = 1,
    BMX_MODEL_JSON = 2,
    /* DiagGMM for diag and spherical, FullGMM for full and tied. In float32, unless that would
     * move a mean by 1e-4 standard deviations. */
    BMX_MODEL_KALDI = 3,
    BMX_MODEL_KALDI_TEXT = 4,
    /* Diag and spherical only. Always float32: if that would move a mean by 0.01 standard
     * deviations, saving fails with BMX_ERR_LIMIT. */
    BMX_MODEL_YAEL = 5
} bmx_model_format;

/* The format that the end of a file's name stands for: .json; .dubm, .ubm, .mdl or .kaldi for
 * Kaldi; .txt for Kaldi's text; .gmm or .yael for Yael; and BMX_MODEL_BMX for any other. */
BMX_API bmx_model_format bmx_model_format_for(const char *path);

/* Writes the format that `path` stands for, through bmx_replace_file(). Kaldi's and Yael's have no
 * place for column names or reg_covar. */
BMX_API bmx_status bmx_model_save(const bmx_model *model, const char *path);

/* The same in any format, whatever the name. */
BMX_API bmx_status bmx_model_save_as(const bmx_model *model, const char *path,
                                     bmx_model_format format);

/* Reads a model in any of the formats, which the file's contents tell apart. From a .bmx file, it
 * evaluates to the same bits as the one saved. A cut or corrupt file is BMX_ERR_FORMAT. */
BMX_API bmx_status bmx_model_load(const char *path, bmx_model **model);

/* Makes the file at `path` hold these bytes, such as serialised statistics, or leaves it as it was:
 * a file is made beside it and renamed. Symbolic links are followed, even to a file that is not
 * there yet. Owner and mode are kept, and a read-only file is BMX_ERR_IO. A device, a pipe or an
 * open descriptor such as /dev/stdout is simply written to, and so is a file whose owner the caller
 * could not give to a new one. */
BMX_API bmx_status bmx_replace_file(const char *path, const void *bytes, size_t size);

#endif
