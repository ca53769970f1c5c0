#include "output/file.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "input/binary/archive.h"
#include "output/csv.h"
#include "output/model.h"
#include "support/message.h"
#include "system/files.h"
#include "system/interrupt.h"

static file_facts facts_of_data(const char *operand)
{
    const char *path = without_specifier(operand, NULL);
    return strcmp(path, "-") ? facts_of_path(path) : facts_of_descriptor(fileno(stdin));
}

bool check_output(const char *what, const char *path, const char *data_path)
{
    const file_facts target = facts_of_path(path);
    if (target.exists && !target.is_ordinary)
        return fail("cannot save %s as %s, which is not an ordinary file", what, path);
    if (data_path && is_same_file(target, facts_of_data(data_path)))
        return fail("saving %s as %s would overwrite the data", what, path);
    const char *ending = strrchr(path, '.');
    if (strcmp(path, "-") == 0 || (ending && strcasecmp(ending, ".csv") == 0))
        return fail("cannot save %s as %s; to keep what is printed, redirect it with >", what,
                    path);
    return may_create(path) || fail("cannot save %s as %s: %s", what, path, strerror(errno));
}

bool save_model(const bmx_model *model, const char *path, bmx_model_format format)
{
    if (format == BMX_MODEL_AUTO)
        format = bmx_model_format_for(path);
    const bool ok = succeeded(bmx_model_save_as(model, path, format), NULL);
    if (ok && format >= BMX_MODEL_KALDI && parameters_of(model).column_names)
        note("%s is in %s's format, which drops the column names; columns will be taken in order",
             path, format == BMX_MODEL_YAEL ? "Yael" : "Kaldi");
    return ok;
}

bool save_bytes(const char *path, const void *bytes, size_t size)
{
    if (path)
        return !interrupted() && succeeded(bmx_replace_file(path, bytes, size), NULL);
    fwrite(bytes, 1, size, stdout);
    return flush_output();
}
