#include "output/file.h"

#include <stdio.h>

#include "output/csv.h"
#include "output/model.h"
#include "support/message.h"
#include "system/interrupt.h"

static bool was_saved(bmx_status status)
{
    return !(status == BMX_ERR_IO && saves_to_output() && reader_has_left()) &&
           succeeded(status, NULL);
}

bool save_model(const bmx_model *model, const char *path, bmx_model_format format)
{
    if (!path)
        return true;
    if (format == BMX_MODEL_AUTO)
        format = bmx_model_format_for(path);
    const bool ok = was_saved(bmx_model_save_as(model, path, format));
    if (ok && format >= BMX_MODEL_KALDI && parameters_of(model).column_names)
        note("%s is in %s's format, which drops the column names; columns will be taken in order",
             path, format == BMX_MODEL_YAEL ? "Yael" : "Kaldi");
    return ok;
}

bool save_bytes(const char *path, const void *bytes, size_t size)
{
    if (path)
        return !interrupted() && was_saved(bmx_replace_file(path, bytes, size));
    fwrite(bytes, 1, size, stdout);
    return flush_output();
}
