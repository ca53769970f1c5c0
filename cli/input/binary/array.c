/* The binary formats, through the library's readers. */
#include "input/binary/npz.h"
#include "input/table/table.h"
#include "support/budget.h"
#include "support/memory.h"
#include "support/message.h"

typedef struct {
    npz *archive;
    bmx_reader *rows;
    size_t n_read;
    size_t n_taken, limit; /* bytes for the latest block */
} array_reader;

/* A bmx_read_fn for the table, so that a small compressed file cannot fill the memory. */
static ptrdiff_t read_within_limit(void *buffer, size_t size, void *context)
{
    const table *source = context;
    array_reader *reader = source->reader;
    if (reader->n_taken > reader->limit) {
        print_message(
            "error",
            "%s: an array in Fortran order is held whole, and this one passes the limit of "
            "%zu MiB; save it as a plain .npy file, or raise --memory",
            source->name, reader->limit >> 20);
        return -1;
    }
    const ptrdiff_t got = reader->archive ? npz_read(buffer, size, reader->archive)
                                          : stream_read(buffer, size, source->bytes);
    reader->n_taken += got > 0 ? (size_t)got : 0;
    return got;
}

static ptrdiff_t read_at(void *buffer, size_t size, uint64_t offset, void *context)
{
    return stream_read_at(buffer, size, offset, ((const table *)context)->bytes);
}

/* The callbacks report their own failures. */
static bool was_read(const table *source, bmx_status status)
{
    return status != BMX_ERR_IO && succeeded(status, source->name);
}

static bool read_block(table *source, size_t max_rows)
{
    array_reader *reader = source->reader;
    bmx_rows rows = {.size = sizeof rows};
    reader->n_taken = 0;
    if (!was_read(source, bmx_reader_next(reader->rows, max_rows, &rows)))
        return false;
    table_add_array_rows(source, &rows, &reader->n_read);
    return true;
}

static void close_reader(void *state)
{
    array_reader *reader = state;
    bmx_reader_free(reader->rows);
    npz_close(reader->archive);
    free(reader);
}

bool open_array_table(table *source, bmx_reader_format format, bool zipped,
                      const input_settings *settings)
{
    array_reader *reader = source->reader = allocate(1, sizeof *reader);
    source->read_block = read_block;
    source->close_reader = close_reader;
    reader->limit = memory_for_whole_array(settings->memory);
    if (zipped)
        reader->archive = npz_open(source->bytes, settings->array, reader->limit);
    if (zipped && !reader->archive)
        return false;

    bmx_rows shape = {.size = sizeof shape};
    const bmx_status status = bmx_reader_open(format, read_within_limit, source, &reader->rows);
    if (!was_read(source, status) || !was_read(source, bmx_reader_next(reader->rows, 0, &shape)))
        return false;
    if (!zipped && stream_is_plain_file(source->bytes)) {
        bmx_reader_allow_seeking(reader->rows, read_at);
        bmx_reader_in_place(reader->rows, &source->stored_offset, &source->stored_stride);
    }
    table_add_array_columns(source, &shape);
    return true;
}
