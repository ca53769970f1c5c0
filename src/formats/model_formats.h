/* Each format of models: a reader from the cursor to the end of the file, and a writer. */
#ifndef BMX_MODEL_FORMATS_H
#define BMX_MODEL_FORMATS_H

#include "formats/scanner.h"
#include "mixture/model/model.h"

/* A reader may leave a model to be freed even when it fails. */
bmx_status bmx_read_own_model(bmx_scanner *s, bmx_model **model);
bmx_status bmx_read_kaldi_model(bmx_scanner *s, bmx_model **model);
bmx_status bmx_read_yael_model(bmx_scanner *s, bmx_model **model);
bmx_status bmx_read_json_model(bmx_scanner *s, bmx_model **model);

/* The same for a .bmx file that is in memory. */
bmx_status bmx_decode_own_model(const char *bytes, size_t size, bmx_model **model);

/* Whether these first 8 bytes of a file could start a Yael model, which has no signature. */
bool bmx_suits_yael(const unsigned char *head);

/* A writer leaves it to the caller to see whether `out` has failed. */
void bmx_write_own_model(const bmx_model *model, bmx_buffer *out);
void bmx_write_kaldi_model(const bmx_model *model, bool text, bool float64, bmx_buffer *out);
void bmx_write_yael_model(const bmx_model *model, bmx_buffer *out); /* diag or spherical */
void bmx_write_json_model(const bmx_model *model, bmx_buffer *out);

#endif
