#include "input/dataset.h"

#include <string.h>
#include <unistd.h>

#include "support/memory.h"
#include "support/message.h"

static bool append(dataset *data, const input *in)
{
    const bmx_rows *block = &in->rows;
    const size_t size = dtype_size(block->dtype), row_size = block->n_columns * size;
    const size_t before = data->rows.n_rows, n = before + block->n_rows;
    const size_t memory = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    if (n * row_size > memory)
        return fail("%s: the rows need more than this machine's %zu MiB of memory", in->table->name,
                    memory >> 20);

    data->values = grow(data->values, &data->values_capacity, n, row_size);
    for (size_t i = 0; i < block->n_rows; i++)
        memcpy(data->values + (before + i) * row_size,
               (const char *)block->data + i * block->stride * size, row_size);
    if (block->weights) {
        data->weights = grow(data->weights, &data->weights_capacity, n, sizeof *data->weights);
        memcpy(data->weights + before, block->weights, block->n_rows * sizeof *data->weights);
    }
    data->rows = (bmx_rows){.size = sizeof data->rows,
                            .data = data->values,
                            .dtype = block->dtype,
                            .n_rows = n,
                            .n_columns = block->n_columns,
                            .weights = data->weights};
    return true;
}

/* Stand-in names are worth saving when they record which of a file's columns were used. */
static char **copy_names(const table *source, size_t count, const bmx_parameters *model)
{
    bool worth_saving = source->has_header || count < source->n_columns;
    for (size_t c = 0; c < count; c++)
        worth_saving |= source->used.indices[c] != c;
    if (!worth_saving || (!source->has_header && model && model->column_names))
        return NULL;
    char **names = allocate(count, sizeof *names);
    for (size_t c = 0; c < count; c++)
        names[c] = format_text("%s", source->names[source->used.indices[c]]);
    return names;
}

static bool read_all(dataset *data, input *in, const bmx_parameters *model)
{
    do {
        if (!input_next(in, input_block_rows(in, SIZE_MAX)) || !append(data, in))
            return false;
    } while (in->table->n_rows > 0);

    if (data->rows.n_rows == 0)
        return fail("%s has no %srows", in->table->name, in->n_incomplete ? "complete " : "");
    if (in->n_incomplete > 0)
        note("%s: dropped %zu of %zu rows for missing values", in->table->name, in->n_incomplete,
             in->n_read);
    data->names = copy_names(in->table, data->rows.n_columns, model);
    return true;
}

bool dataset_load(dataset *data, const char *path, const input_settings *settings,
                  const bmx_parameters *model)
{
    input in = {0};
    const bool ok = input_open(&in, path, settings, model) && read_all(data, &in, model);
    input_close(&in);
    return ok;
}

void dataset_free(dataset *data)
{
    free_texts(data->names, data->rows.n_columns);
    free(data->values);
    free(data->weights);
}
