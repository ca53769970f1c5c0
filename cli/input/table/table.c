#include "input/table/table.h"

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
