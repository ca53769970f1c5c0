#include "output/file.h"

#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "input/archive_table.h"
#include "output/csv.h"
#include "output/model.h"
#include "support/interrupt.h"
#include "support/memory.h"
#include "support/message.h"

static bool is_data(const struct stat *target, const char *data_path)
{
    struct stat data;
    const int found = strcmp(data_path, "-") ? stat(data_path, &data) : fstat(STDIN_FILENO, &data);
    return found == 0 && target->st_dev == data.st_dev && target->st_ino == data.st_ino;
}

bool check_output(const char *what, const char *path, const char *data_path)
{
    struct stat target;
    const bool exists = stat(path, &target) == 0;
    if (exists && !S_ISREG(target.st_mode))
        return fail("cannot save %s as %s, which is not an ordinary file", what, path);
    if (exists && data_path && is_data(&target, without_specifier(data_path, NULL)))
        return fail("saving %s as %s would overwrite the data", what, path);
    char *copy = format_text("%s", path);
    const bool ok = access(dirname(copy), W_OK | X_OK) == 0 ||
                    fail("cannot save %s as %s: %s", what, path, strerror(errno));
    free(copy);
    return ok;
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
