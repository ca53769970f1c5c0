#include "rows/dataset.h"

#include <math.h>
#include <string.h>

#include "input/table/names.h"
#include "support/budget.h"
#include "support/forms.h"
#include "support/memory.h"
#include "support/message.h"

enum {
    MIN_BLOCK = 1 << 18,
    MAX_BLOCK = 1 << 28,
    MIN_IN_PLACE = 1 << 22 /* smaller files are copied, so that several make up a block */
};

/* The rows of one file. */
typedef struct {
    row_place place;
    size_t n_rows;
} part;

typedef struct {
    dataset *data;
    size_t memory, block_size;
    size_t most_classes; /* 0 without a column of labels */
    bool has_groups;
    size_t limit; /* of the bytes held in memory */
    size_t spare; /* bytes beside the blocks, if the rows are on disk */
    part *parts;
    size_t n_parts, capacity;
    bool *observed;       /* [n_columns] whether each has had a value */
    const size_t *picked; /* the columns of a block to copy; null for all */
} loader;

static size_t row_size(const dataset *data)
{
    return (data->rows.n_columns + data->n_errors) * dtype_size(data->rows.dtype);
}

/* A fit's rounding depends on the size of its blocks, so that is a power of two set by --memory
 * alone: the largest up to an eighth of it. */
static void divide_memory(loader *load, const bmx_fit_options *fit, const bmx_compute *compute)
{
    for (load->block_size = MAX_BLOCK;
         load->block_size > MIN_BLOCK && load->block_size > load->memory / 8;)
        load->block_size /= 2;
    const size_t needed = memory_of_fit(fit, &load->data->rows, compute);
    const size_t left = load->memory > needed ? load->memory - needed : 0;
    load->limit = left / 3 * 2;
    load->spare = left > 2 * load->block_size ? left - 2 * load->block_size : 0;
    if (left < 2 * load->block_size)
        note("this fit may need %zu MiB however few rows it holds, and --memory allows %.3g MiB",
             ((needed + 2 * load->block_size) >> 20) + 1, (double)load->memory / (1 << 20));
}

/* Puts the rows in the dataset's own arrays and type, from row `at`. */
static void copy_rows(dataset *data, const bmx_rows *block, const size_t *picked, size_t at)
{
    const size_t d = block->n_columns, size = row_size(data), n = at + block->n_rows;
    const size_t step = (block->stride ? block->stride : d) * dtype_size(block->dtype);
    const bmx_dtype type = data->rows.dtype;
    data->values = grow(data->values, &data->values_capacity, n, size);
    const bool as_it_is = block->dtype == type && !picked, packed = as_it_is && step == size;
    if (packed && block->n_rows > 0)
        memcpy(data->values + at * size, block->data, block->n_rows * size);
    for (size_t i = 0; !packed && i < block->n_rows; i++) {
        const char *row = (const char *)block->data + i * step;
        void *out = data->values + (at + i) * size;
        if (as_it_is)
            memcpy(out, row, size);
        for (size_t c = 0; !as_it_is && c < data->rows.n_columns + data->n_errors; c++)
            set_element_at(out, type, c, element_at(row, block->dtype, picked ? picked[c] : c));
    }
    if (block->weights) {
        data->weights = grow(data->weights, &data->weights_capacity, n, sizeof *data->weights);
        memcpy(data->weights + at, block->weights, block->n_rows * sizeof *data->weights);
    }
}

/* Stores n rows of a file, which follow `before` others in it and start at row `at` in memory. */
static bool store_rows(const dataset *data, row_place place, size_t before, size_t at, size_t n)
{
    bmx_rows rows = {.n_rows = n};
    place.offset += before * place.stride;
    if (!place.path && n > 0) {
        rows.data = data->values + at * row_size(data);
        rows.weights = data->weights ? data->weights + at : NULL;
    }
    return store_add(data->disk, &place, &rows);
}

static void free_arrays(dataset *data)
{
    free(data->values);
    free(data->weights);
    data->values = NULL;
    data->weights = NULL;
    data->values_capacity = data->weights_capacity = 0;
}

static bool move_to_disk(const loader *load)
{
    dataset *data = load->data;
    data->disk = store_open(&data->rows, data->n_errors, load->block_size, load->spare);
    bool ok = true;
    for (size_t i = 0, at = 0; ok && i < load->n_parts; at += load->parts[i++].n_rows)
        ok = store_rows(data, load->parts[i].place, 0, at, load->parts[i].n_rows);
    free_arrays(data);
    return ok;
}

static bool append(loader *load, const bmx_rows *block)
{
    dataset *data = load->data;
    part *file = &load->parts[load->n_parts - 1];
    if (block->missing != BMX_MISSING_ERROR)
        data->rows.missing = block->missing;
    /* The library sorts rows with missing values into a copy, and keeps a few numbers for each. */
    const size_t sorted = data->rows.missing ? row_size(data) + 8 * sizeof(size_t) : 0;
    const size_t n = block->n_rows, cost = row_size(data) + cost_of_row(block->weights) + sorted;
    const size_t in_file =
        file->place.path ? file->place.facts.size / file->place.stride : file->n_rows + n;
    const size_t expected = data->rows.n_rows - file->n_rows + in_file;
    bool ok = data->disk || expected <= load->limit / cost || move_to_disk(load);
    if (!data->disk || !file->place.path)
        copy_rows(data, block, load->picked, data->disk ? 0 : data->rows.n_rows);
    ok = ok && (!data->disk || store_rows(data, file->place, file->n_rows, 0, n));
    file->n_rows += n;
    data->rows.n_rows += n;
    return ok;
}

static void add_part(loader *load, row_place place)
{
    load->parts = grow(load->parts, &load->capacity, load->n_parts + 1, sizeof *load->parts);
    load->parts[load->n_parts++] = (part){.place = place};
}

static bool finish(dataset *data)
{
    if (data->disk) {
        free_arrays(data);
        data->rows.source = store_source(data->disk);
    }
    data->rows.data = data->values;
    data->rows.stride = data->rows.n_columns + data->n_errors;
    point_at_errors(&data->rows);
    data->rows.weights = data->weights;
    return !data->disk || data->rows.source;
}

/* Copies the rows so far: to the larger dtype of a later file, or to `n_columns` picked ones. */
static bool convert_rows(loader *load, bmx_dtype dtype, size_t n_columns)
{
    dataset old = *load->data;
    *load->data = (dataset){.rows = old.rows,
                            .names = old.names,
                            .n_errors = old.n_errors,
                            .classes = old.classes,
                            .groups = old.groups};
    load->data->rows.dtype = dtype;
    load->data->rows.n_columns = n_columns;
    load->data->rows.n_rows = load->n_parts = 0;
    add_part(load, (row_place){0});
    old.names = NULL;
    old.classes = (labelling){0};
    old.groups = (grouping){0};
    const size_t limit = load->limit, in_use = old.values_capacity * row_size(&old);
    load->limit = !old.disk && limit > in_use ? limit - in_use : 0;
    bool ok = finish(&old);
    const size_t piece = load->block_size / row_size(load->data) + 1;
    for (size_t b = 0; ok && b < (old.disk ? old.rows.source->n_blocks : 1); b++) {
        bmx_rows rows = old.rows;
        if (old.disk)
            old.rows.source->read(b, &rows, old.disk);
        const size_t step = (rows.stride ? rows.stride : rows.n_columns) * dtype_size(rows.dtype);
        for (size_t left = rows.n_rows; ok && left > 0; left -= rows.n_rows) {
            rows.n_rows = left < piece ? left : piece;
            ok = append(load, &rows);
            rows.data = (const char *)rows.data + rows.n_rows * step;
            rows.weights = rows.weights ? rows.weights + rows.n_rows : NULL;
        }
    }
    load->limit = limit;
    dataset_free(&old);
    return ok;
}

/* Whether later passes can read the file itself: all its rows, and one run of its columns. */
static row_place find_place(const input *in, const char *path, bmx_dtype dtype)
{
    const table *source = in->table;
    const size_t *columns = source->used.indices, size = dtype_size(dtype);
    row_place place = {.path = path,
                       .facts = facts_of_path(path),
                       .offset = source->stored_offset + columns[0] * size,
                       .stride = source->stored_stride * size};
    bool usable = place.stride > 0 && source->dtype == dtype && !in->weighted &&
                  source->missing.n_numbers == 0 && in->missing != MISSING_DROP &&
                  place.facts.size >= MIN_IN_PLACE;
    for (size_t c = 0; c < source->used.count; c++)
        usable &= columns[c] == columns[0] + c;
    return usable ? place : (row_place){0};
}

/* Stand-in names are worth saving when they record which of a file's columns were used. */
static char **names_to_save(const table *source, size_t count, const bmx_parameters *model)
{
    bool worth_saving = source->has_header || count < source->n_columns - source->keyed;
    for (size_t c = 0; c < count; c++)
        worth_saving |= source->used.indices[c] != c;
    if (!worth_saving || (!source->has_header && model && model->column_names))
        return NULL;
    return copy_names(source, &source->used, count, true);
}

static bool read_all(loader *load, input *in, const char *path)
{
    const dataset *data = load->data;
    if (dtype_size(in->rows.dtype) > dtype_size(data->rows.dtype) &&
        !convert_rows(load, in->rows.dtype, in->rows.n_columns))
        return false;
    if (!load->observed)
        load->observed = allocate(in->rows.n_columns, sizeof *load->observed);
    add_part(load, find_place(in, path, data->rows.dtype));
    do {
        if (!input_next(in, input_block_rows(in, SIZE_MAX)) || !append(load, &in->rows))
            return false;
        if (load->most_classes && !labelling_add(&load->data->classes, in, load->most_classes))
            return false;
        if (load->has_groups && !grouping_add(&load->data->groups, in))
            return false;
        const bmx_rows *rows = &in->rows;
        for (size_t c = 0; c < rows->n_columns; c++)
            for (size_t i = 0; i < rows->n_rows && !load->observed[c]; i++)
                load->observed[c] =
                    !isnan(element_at(rows->data, rows->dtype, i * rows->stride + c));
    } while (in->table->n_rows > 0);
    return true;
}

/* For those that no preview could show to be empty to the end. */
static bool drop_empty_columns(loader *load)
{
    dataset *data = load->data;
    const size_t d = data->rows.n_columns;
    size_t *picked = allocate(d, sizeof *picked), count = 0;
    char **names = allocate(d, sizeof *names);
    name_list empty = {0};
    for (size_t c = 0; c < d; c++) {
        char *name = data->names ? format_text("%s", data->names[c]) : stored_stand_in(c);
        // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): rows have been read
        if (load->observed[c]) {
            picked[count] = c;
            names[count++] = name;
        } else {
            name[strlen(name) - is_stored_stand_in(name)] = '\0';
            name_list_add(&empty, name);
            free(name);
        }
    }
    const bool drops = count > 0 && count < d;
    free_texts(drops ? data->names : names, d);
    if (drops) {
        note("left out what is empty in every row: %s; see --columns", empty.text);
        data->names = names;
        load->picked = picked;
    }
    const bool ok = !drops || convert_rows(load, data->rows.dtype, count);
    free(picked);
    return ok;
}

static bool report_file(const input *in, bool is_only_file)
{
    if (is_only_file && in->n_incomplete == in->n_read)
        return fail("%s has no %srows", in->table->name, in->n_incomplete ? "complete " : "");
    note_missing(in);
    return true;
}

/* The library would refuse the same, but only once every row had been read. */
static bool check_limits(const input *in, const bmx_fit_options *fit)
{
    if (fit->n_components > BMX_MAX_COMPONENTS)
        return fail("%zu components are too many: the limit is %d", fit->n_components,
                    BMX_MAX_COMPONENTS);
    return !has_matrices(fit->covariance) || in->rows.n_columns <= BMX_MAX_MATRIX_COLUMNS ||
           fail("%s: %zu columns are too many for full or tied covariance: the limit is %d; give "
                "--covariance diag",
                in->table->name, in->rows.n_columns, BMX_MAX_MATRIX_COLUMNS);
}

bool dataset_load(dataset *data, char **paths, const input_settings *settings,
                  const bmx_fit_options *fit, const bmx_compute *compute)
{
    input_settings chosen = *settings;
    chosen.memory = memory_allowed(settings->memory, compute);
    loader load = {.data = data,
                   .memory = chosen.memory,
                   .most_classes =
                       settings->keep && !settings->keeps_groups ? fit->n_components : 0,
                   .has_groups = settings->keeps_groups};
    const bmx_parameters *columns = fit->init;
    bmx_parameters first = {0};
    null_search nulls = {0};
    bool ok = true, first_has_header = false;
    for (char **path = paths; ok && *path; path++) {
        input in = {.nulls = settings->nulls == NULLS_KEEP ? NULL : &nulls};
        chosen.has_later_files = !columns && path[1];
        ok = input_open(&in, *path, &chosen, columns) && check_limits(&in, fit);
        if (ok && in.blank) {
            input_close(&in);
            continue;
        }
        if (ok && data->names)
            note_other_names(in.table, &in.table->used, data->names, data->rows.n_columns);
        if (ok && load.n_parts == 0) {
            data->rows = (bmx_rows){.size = sizeof data->rows,
                                    .dtype = in.rows.dtype,
                                    .n_columns = in.rows.n_columns,
                                    .error_kind = in.rows.error_kind};
            data->n_errors = in.table->n_errors;
            data->names = names_to_save(in.table, in.rows.n_columns, fit->init);
            first.n_columns = in.rows.n_columns;
            first.column_names = (const char *const *)data->names;
            first_has_header = in.table->has_header;
            chosen.first_has_header = &first_has_header;
            divide_memory(&load, fit, compute);
        }
        ok = ok && read_all(&load, &in, *path) && report_file(&in, !paths[1]);
        input_close(&in);
        if (!columns) {
            columns = &first;
            chosen.columns_of = "the first file";
        }
    }
    ok = ok && (data->rows.n_rows > 0 || fail("the files have no rows")) &&
         report_nulls(&nulls, true) &&
         (settings->columns || fit->init || data->n_errors || drop_empty_columns(&load)) &&
         finish(data);
    null_search_free(&nulls);
    free(load.parts);
    free(load.observed);
    if (ok && data->disk && settings->keep)
        return fail("%s needs the rows in memory, but they exceed --memory (%zu MiB)",
                    settings->group_option, load.memory >> 20);
    if (ok)
        labelling_finish(&data->classes);
    if (ok && data->disk)
        note("the rows exceed --memory (%zu MiB), so each pass reads them from disk%s%s",
             load.memory >> 20, store_folder(data->disk) ? ", with a temporary copy in " : "",
             store_folder(data->disk) ? store_folder(data->disk) : "");
    return ok;
}

bool dataset_load_for(dataset *data, char **paths, const input_settings *settings,
                      const bmx_model *model, const bmx_compute *compute)
{
    bmx_parameters parameters = {.size = sizeof parameters};
    bmx_model_parameters(model, &parameters);
    const bmx_fit_options as_fit = {.size = sizeof as_fit,
                                    .n_components = parameters.n_components,
                                    .covariance = parameters.covariance,
                                    .init = &parameters};
    return dataset_load(data, paths, settings, &as_fit, compute);
}

void dataset_free(dataset *data)
{
    free_texts(data->names, data->rows.n_columns);
    free_arrays(data);
    store_close(data->disk);
    labelling_free(&data->classes);
    grouping_free(&data->groups);
}
