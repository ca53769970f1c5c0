#include "input/table/table.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "input/table/names.h"
#include "support/memory.h"
#include "support/message.h"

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
    free(source->unnamed);
    free_texts(source->missing.words, source->missing.n_words);
    free(source->missing.numbers);
    free(source->used.indices);
    free(source->kept.indices);
    free(source->values);
    free(source->places);
    free(source->kept_text);
    free(source->kept_starts);
    free(source);
}

void table_add_column(table *source, text_span name, column_kind kind)
{
    const size_t c = source->n_columns++, room = source->columns_capacity;
    source->kinds = grow(source->kinds, &(size_t){room}, c + 1, sizeof *source->kinds);
    source->unnamed = grow(source->unnamed, &(size_t){room}, c + 1, sizeof *source->unnamed);
    source->names = grow(source->names, &source->columns_capacity, c + 1, sizeof *source->names);
    name = trimmed(name);
    source->kinds[c] = kind;
    source->unnamed[c] = name.size == 0;
    source->names[c] =
        name.size ? format_text("%.*s", (int)name.size, name.text) : stand_in_name(c);
}

void table_add_array_columns(table *source, const bmx_rows *shape)
{
    const bool needs_nan = shape->dtype == BMX_UINT8 && source->missing.n_numbers > 0;
    source->dtype = needs_nan ? BMX_FLOAT32 : shape->dtype;
    for (size_t c = 0; c < shape->n_columns; c++)
        table_add_column(source, span_of(""), COLUMN_NUMBERS);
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

static void copy_used(const table *source, const char *row, bmx_dtype dtype, char *out)
{
    const size_t size = dtype_size(dtype), *columns = source->used.indices,
                 count = source->used.count;
    const bool as_stored = dtype == source->dtype && source->missing.n_numbers == 0;
    for (size_t first = 0, end; as_stored && first < count; first = end) {
        for (end = first + 1; end < count && columns[end] == columns[end - 1] + 1;)
            end++;
        memcpy(out + first * size, row + columns[first] * size, (end - first) * size);
    }
    for (size_t c = 0; !as_stored && c < count; c++) {
        double value = element_at(row, dtype, columns[c]);
        for (size_t i = 0; i < source->missing.n_numbers; i++) {
            const double code = source->missing.numbers[i];
            value = value == (dtype == BMX_FLOAT32 ? (float)code : code) ? NAN : value;
        }
        set_element_at(out, source->dtype, c, value);
    }
}

void table_add_array_rows(table *source, const bmx_rows *rows, size_t *n_read)
{
    const size_t step = (rows->stride ? rows->stride : rows->n_columns) * dtype_size(rows->dtype);
    const size_t row_size = source->used.count * dtype_size(source->dtype);
    for (size_t i = 0; i < rows->n_rows; i++) {
        const char *row = (const char *)rows->data + i * step;
        copy_used(source, row, rows->dtype, (char *)source->values + source->n_rows * row_size);
        for (size_t c = 0; c < source->kept.count; c++) {
            const size_t column = source->kept.indices[c];
            const bool is_key = source->kinds[column] == COLUMN_KEY;
            char text[32];
            if (!is_key)
                snprintf(text, sizeof text, "%.*g", rows->dtype == BMX_FLOAT32 ? 9 : 17,
                         element_at(row, rows->dtype, column));
            table_keep_cell(source,
                            span_of(is_key ? source->entries[source->n_entries - 1].key : text));
        }
        source->places[source->n_rows++] = ++*n_read;
    }
}

text_span table_kept_cell(const table *source, size_t index)
{
    const size_t *start = source->kept_starts + index;
    return (text_span){source->kept_text + start[0], start[1] - start[0]};
}

char *describe_cell(const table *source, size_t place, size_t column)
{
    const table_entry *entry = source->entries;
    while (source->keyed && entry + 1 < source->entries + source->n_entries &&
           entry[1].first_row < place)
        entry++;
    if (place == 0)
        return format_text("%s, column %zu", source->name, column + 1);
    if (source->keyed)
        return format_text("%s: key %s, row %zu, column %zu", source->name, entry->key,
                           place - entry->first_row, column + 1);
    if (source->has_header)
        return format_text("%s, line %zu, column %zu (%.200s)", source->name, place, column + 1,
                           source->names[column]);
    return format_text("%s, %s %zu, column %zu", source->name, source->separator ? "line" : "row",
                       place, column + 1);
}

bool report_cell(const table *source, size_t place, size_t column, const char *format, ...)
{
    char fault[1024], *cell = describe_cell(source, place, column);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fault, sizeof fault, format, arguments);
    va_end(arguments);
    print_message("error", "%s: %s", cell, fault);
    free(cell);
    return false;
}
