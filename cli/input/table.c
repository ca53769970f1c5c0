#include "input/table.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "input/archive_table.h"
#include "input/names.h"
#include "support/memory.h"
#include "support/message.h"

static const bmx_reader_format vector_formats[] = {[FORMAT_FVECS] = BMX_READER_FVECS,
                                                   [FORMAT_BVECS] = BMX_READER_BVECS,
                                                   [FORMAT_IVECS] = BMX_READER_IVECS};

static bool has_ending(const char *path, const char *ending)
{
    size_t size = strlen(path);
    if (size > 3 && strcasecmp(path + size - 3, ".gz") == 0)
        size -= 3;
    return size >= strlen(ending) &&
           strncasecmp(path + size - strlen(ending), ending, strlen(ending)) == 0;
}

/* Vector files and scp files have no signature, so only their names can tell. */
static int find_format(const table *source, const char *path)
{
    static const char *const endings[] = {[FORMAT_FVECS] = ".fvecs",
                                          [FORMAT_BVECS] = ".bvecs",
                                          [FORMAT_IVECS] = ".ivecs",
                                          [FORMAT_ARK] = ".ark",
                                          [FORMAT_SCP] = ".scp"};
    for (int format = FORMAT_FVECS; format <= FORMAT_SCP; format++)
        if (has_ending(path, endings[format]))
            return format;
    return starts_as_archive(stream_head(source->bytes)) ? FORMAT_ARK : FORMAT_AUTO;
}

/* Files that people take for tables, and that would otherwise get a puzzling message. */
static bool check_not_foreign(const table *source)
{
    static const char unpack[] = "unpack it first", save[] = "save it as CSV or .npy";
    static const struct {
        const char *signature, *kind, *advice;
    } kinds[] = {
        {"BZh91AY", "compressed with bzip2", unpack},
        {"\3757zXZ", "compressed with xz", unpack},
        {"(\265/\375", "compressed with zstd", unpack},
        {"\320\317\21\340", "an Excel workbook", save},
        {"PAR1\25", "a Parquet file", save},
        {"\211HDF", "an HDF5 file", save},
        {"\211BMX", "a model", "DATA is a table or an array"},
        {"[{", "JSON", save},
        {"{\"", "JSON", save},
        {"[[", "a nested list", save},
    };
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        if (stream_starts_with(source->bytes, kinds[i].signature))
            return fail("%s is %s; %s", source->name, kinds[i].kind, kinds[i].advice);
    return true;
}

static bool open_format(table *source, const char *path, int format, const input_settings *settings)
{
    if (format == FORMAT_AUTO)
        format = find_format(source, path);
    const bool zipped = format == FORMAT_AUTO && (stream_starts_with(source->bytes, "PK\3\4") ||
                                                  stream_starts_with(source->bytes, "PK\5\6"));
    if (settings->array && !zipped)
        return fail("%s is not an .npz file, so --array does not apply", source->name);
    if (format == FORMAT_ARK || format == FORMAT_SCP)
        return open_archive_table(source, format == FORMAT_ARK ? BMX_ARCHIVE_ARK : BMX_ARCHIVE_SCP,
                                  settings);
    if (format != FORMAT_AUTO)
        return open_array_table(source, vector_formats[format], false, settings);
    if (zipped || stream_starts_with(source->bytes, "\x93NUMPY") || has_ending(path, ".npy"))
        return open_array_table(source, BMX_READER_NPY, zipped, settings);
    return (settings->header || check_not_foreign(source)) && open_text_table(source, settings);
}

table *table_open(const char *path, const input_settings *settings)
{
    int format = settings->format;
    path = without_specifier(path, &format);
    if (format >= FORMAT_ARK && has_ending(path, "|")) {
        print_message("error", "\"%s\" is a shell command; pipe it to bellmix, and give ark:-",
                      path);
        return NULL;
    }
    stream *bytes = stream_open(path);
    if (!bytes)
        return NULL;
    table *source = allocate(1, sizeof *source);
    source->bytes = bytes;
    source->name = stream_name(bytes);
    if (open_format(source, path, format, settings))
        return source;
    table_close(source);
    return NULL;
}

void table_close(table *source)
{
    if (!source)
        return;
    if (source->reader)
        source->close_reader(source->reader);
    stream_close(source->bytes);
    free_texts(source->names, source->n_columns);
    for (size_t e = 0; e < source->n_entries; e++)
        free(source->entries[e].key);
    free(source->entries);
    free(source->kinds);
    free(source->used.indices);
    free(source->kept.indices);
    free(source->values);
    free(source->places);
    free(source->kept_text);
    free(source->kept_starts);
    free(source);
}

void table_add_columns(table *source, size_t count)
{
    source->n_columns = count;
    source->kinds = allocate(count, sizeof *source->kinds);
    source->names = allocate(count, sizeof *source->names);
    for (size_t c = 0; c < count; c++)
        source->names[c] = stand_in_name(c);
}

bool table_next(table *source, size_t max_rows)
{
    source->values = grow(source->values, &source->values_capacity, max_rows * source->used.count,
                          dtype_size(source->dtype));
    source->places = grow(source->places, &source->places_capacity, max_rows, sizeof(size_t));
    source->n_rows = source->n_kept_cells = source->n_kept_bytes = 0;
    return source->read_block(source, max_rows);
}

void table_keep_cell(table *source, text_span cell)
{
    const size_t start = source->n_kept_bytes, index = source->n_kept_cells++;
    source->n_kept_bytes += cell.size;
    source->kept_text = grow(source->kept_text, &source->text_capacity, source->n_kept_bytes, 1);
    source->kept_starts =
        grow(source->kept_starts, &source->starts_capacity, index + 2, sizeof(size_t));
    memcpy(source->kept_text + start, cell.text, cell.size);
    source->kept_starts[index] = start;
    source->kept_starts[index + 1] = source->n_kept_bytes;
}

void table_keep_number(table *source, const void *row, bmx_dtype dtype, size_t column)
{
    char text[32];
    snprintf(text, sizeof text, "%.*g", dtype == BMX_FLOAT32 ? 9 : 17,
             element_at(row, dtype, column));
    table_keep_cell(source, span_of(text));
}

void table_copy_used(const table *source, const char *row, char *out)
{
    const size_t size = dtype_size(source->dtype), *columns = source->used.indices;
    for (size_t first = 0, end; first < source->used.count; first = end) {
        for (end = first + 1; end < source->used.count && columns[end] == columns[end - 1] + 1;)
            end++;
        memcpy(out + first * size, row + columns[first] * size, (end - first) * size);
    }
}

text_span table_kept_cell(const table *source, size_t row, size_t kept_column)
{
    const size_t *start = source->kept_starts + row * source->kept.count + kept_column;
    return (text_span){source->kept_text + start[0], start[1] - start[0]};
}

void report_cell(const table *source, size_t place, size_t column, const char *format, ...)
{
    char fault[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fault, sizeof fault, format, arguments);
    va_end(arguments);
    const table_entry *entry = source->entries;
    while (source->keyed && entry + 1 < source->entries + source->n_entries &&
           entry[1].first_row < place)
        entry++;
    if (source->keyed)
        print_message("error", "%s: key %s, row %zu, column %zu: %s", source->name, entry->key,
                      place - entry->first_row, column + 1, fault);
    else if (source->has_header)
        print_message("error", "%s, %s %zu, column %zu (%.200s): %s", source->name,
                      source->place_word, place, column + 1, source->names[column], fault);
    else
        print_message("error", "%s, %s %zu, column %zu: %s", source->name, source->place_word,
                      place, column + 1, fault);
}
