/* Kaldi's ark and scp files: every entry's rows in turn, with the key as a last column. */
#include "input/binary/archive.h"

#include <string.h>

#include "output/plan.h"
#include "support/budget.h"
#include "support/memory.h"
#include "support/message.h"

const char *without_specifier(const char *path, int *format)
{
    bmx_archive_format named = BMX_ARCHIVE_ARK;
    const char *rest = bmx_archive_specifier(path, &named);
    if (rest && format)
        *format = named == BMX_ARCHIVE_ARK ? FORMAT_ARK : FORMAT_SCP;
    return rest ? rest : path;
}

bool starts_as_archive(text_span head)
{
    const char *c = head.text, *end = c + head.size;
    while (c < end && (unsigned char)*c > ' ')
        c++;
    if (c == head.text || end - c < 3 || *c != ' ')
        return false;
    if (memcmp(c, " \0B", 3) == 0)
        return true;
    while (c < end && *c == ' ')
        c++;
    /* A table's header may hold a unit in brackets. */
    return end - c >= 3 && *c == '[' &&
           (c[1] == '\n' || c[1] == '\r' || (c[1] == ' ' && strchr("\n]-0123456789", c[2])));
}

typedef struct {
    bmx_archive *archive;
    stream *bytes;
    bool stream_failed; /* and has said so */
    bool begun, ended, noted_rounding;
    size_t n_read;
    size_t n_taken, limit; /* bytes for the latest call of the library */
} archive_reader;

/* A bmx_read_fn, so that a small gzip file cannot fill the memory. */
static ptrdiff_t read_bytes(void *buffer, size_t size, void *context)
{
    archive_reader *reader = context;
    ptrdiff_t got = -1;
    if (reader->n_taken <= reader->limit)
        got = stream_read(buffer, size, reader->bytes);
    else
        print_message("error",
                      "%s: a compressed matrix is held whole, and one passes the limit of %zu MiB; "
                      "raise --memory",
                      stream_name(reader->bytes), reader->limit >> 20);
    reader->stream_failed = got < 0;
    reader->n_taken += got > 0 ? (size_t)got : 0;
    return got;
}

static bool was_read(const table *source, bmx_status status)
{
    archive_reader *reader = source->reader;
    reader->n_taken = 0;
    return !reader->stream_failed && succeeded(status, source->name);
}

/* Moves on, and gives the entry's type and width: no columns if it is empty or there is none. */
static bool next_entry(table *source, bmx_rows *shape)
{
    archive_reader *reader = source->reader;
    const char *key = NULL;
    *shape = (bmx_rows){.size = sizeof *shape};
    if (!was_read(source, bmx_archive_next(reader->archive, &key)))
        return false;
    reader->ended = !key;
    if (reader->ended)
        return true;
    const char *file = bmx_archive_entry_file(reader->archive);
    if (file && !check_not_output(file))
        return false;
    source->entries = grow(source->entries, &source->entries_capacity, source->n_entries + 1,
                           sizeof *source->entries);
    source->entries[source->n_entries++] = (table_entry){format_text("%s", key), reader->n_read};
    return was_read(source, bmx_archive_rows(reader->archive, 0, shape));
}

static const char *current_key(const table *source)
{
    return source->entries[source->n_entries - 1].key;
}

static bool check_entry(const table *source, const bmx_rows *shape)
{
    archive_reader *reader = source->reader;
    if (shape->n_columns == 0)
        return true;
    if (shape->n_columns != source->n_columns - 1)
        return fail("%s: key %s has %zu column%s, but the entries before it have %zu", source->name,
                    current_key(source), shape->n_columns, plural(shape->n_columns),
                    source->n_columns - 1);
    if (shape->dtype == BMX_FLOAT64 && source->dtype == BMX_FLOAT32 && !reader->noted_rounding) {
        note("%s: from key %s, doubles are read as floats, which is what the first entry holds",
             source->name, current_key(source));
        reader->noted_rounding = true;
    }
    return true;
}

/* The last entry may go on into this block. */
static void forget_entries(table *source)
{
    for (size_t e = 0; e + 1 < source->n_entries; e++)
        free(source->entries[e].key);
    source->entries[0] = source->entries[source->n_entries - 1];
    source->n_entries = source->n_old_entries = 1;
}

static bool read_block(table *source, size_t max_rows)
{
    archive_reader *reader = source->reader;
    if (reader->begun)
        forget_entries(source);
    reader->begun = true;
    while (!reader->ended && source->n_rows < max_rows) {
        bmx_rows rows = {.size = sizeof rows};
        if (!was_read(source, bmx_archive_rows(reader->archive, max_rows - source->n_rows, &rows)))
            return false;
        table_add_array_rows(source, &rows, &reader->n_read);
        if (rows.n_rows == 0 && !(next_entry(source, &rows) && check_entry(source, &rows)))
            return false;
    }
    return true;
}

static void close_reader(void *state)
{
    archive_reader *reader = state;
    bmx_archive_free(reader->archive);
    free(reader);
}

bool open_archive_table(table *source, bmx_archive_format format, const input_settings *settings)
{
    archive_reader *reader = source->reader = allocate(1, sizeof *reader);
    reader->bytes = source->bytes;
    reader->limit = memory_for_whole_array(settings->memory);
    source->read_block = read_block;
    source->close_reader = close_reader;
    if (!was_read(source, bmx_archive_open(format, read_bytes, reader, &reader->archive)))
        return false;
    bmx_rows shape = {0};
    while (shape.n_columns == 0 && !reader->ended)
        if (!next_entry(source, &shape))
            return false;
    if (reader->ended)
        return fail("%s has no rows", source->name);

    source->keyed = true;
    table_add_array_columns(source, &shape);
    table_add_column(source, span_of("key"), COLUMN_KEY);
    return true;
}

bool check_listed_files(const char *path)
{
    table *source = table_open(path, &(input_settings){.format = FORMAT_SCP});
    bool ok = source != NULL;
    for (bmx_rows shape; ok && !((archive_reader *)source->reader)->ended; forget_entries(source))
        ok = next_entry(source, &shape);
    table_close(source);
    return ok;
}
