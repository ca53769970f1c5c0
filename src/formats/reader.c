#include "formats/reader.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "bellmix/model.h"
#include "core/error.h"
#include "core/modes.h"
#include "core/sized.h"

enum { FIRST_CAPACITY = 1 << 12, BLOCK_ELEMENTS = 1 << 20 };

bmx_status bmx_reader_hold(bmx_reader *reader, size_t size)
{
    while (reader->n_bytes < size) {
        if (reader->n_bytes == reader->capacity) {
            const size_t doubled = bmx_max(bmx_mul(reader->capacity, 2), FIRST_CAPACITY);
            const size_t capacity = bmx_min(doubled, size);
            unsigned char *bytes = realloc(reader->bytes, capacity);
            if (!bytes)
                return bmx_fail_memory("the file's rows");
            reader->bytes = bytes;
            reader->capacity = capacity;
        }
        const size_t wanted = bmx_min(size, reader->capacity) - reader->n_bytes;
        const ptrdiff_t got =
            reader->read(reader->bytes + reader->n_bytes, wanted, reader->context);
        if (got < 0)
            return bmx_fail(BMX_ERR_IO, "cannot read the file: %s", strerror(errno));
        if (got == 0)
            break;
        reader->n_bytes += (size_t)got;
    }
    return BMX_OK;
}

bmx_status bmx_reader_open(bmx_reader_format format, bmx_read_fn read, void *context,
                           bmx_reader **reader)
{
    BMX_REQUIRE(read && reader, "read and reader");
    if ((unsigned)format > BMX_READER_IVECS)
        return bmx_fail(BMX_ERR_ARGUMENT, "%d is not a bmx_reader_format", (int)format);
    bmx_reader *made = bmx_alloc_zero(1, sizeof *made);
    if (!made)
        return bmx_fail_memory("a reader");
    made->read = read;
    made->context = context;

    bmx_status status = format == BMX_READER_NPY ? bmx_open_npy(made) : bmx_open_vecs(made, format);
    if (status == BMX_OK && made->n_columns > BMX_MAX_COLUMNS)
        status = bmx_fail(BMX_ERR_LIMIT, "the file claims %zu columns; the limit is %d",
                          made->n_columns, BMX_MAX_COLUMNS);
    if (status == BMX_OK)
        *reader = made;
    else
        bmx_reader_free(made);
    return status;
}

static bmx_status next_block(bmx_reader *reader, size_t max_rows, bmx_rows *block)
{
    bmx_stored_rows stored = {0};
    BMX_TRY(reader->next(reader, max_rows, &stored));

    const size_t row_size = reader->n_columns * bmx_dtype_size(block->dtype);
    bmx_arena arena = {.used = stored.n_rows * row_size};
    if (!bmx_arena_reserve(&arena, &reader->unpacked))
        return bmx_fail_memory("a block of rows");
    for (size_t i = 0; i < stored.n_rows; i++)
        bmx_unpack_elements(reader->type, stored.first + i * stored.row_step, stored.column_step,
                            reader->n_columns, arena.base + i * row_size);
    reader->n_given += stored.n_rows;
    block->data = arena.base;
    block->n_rows = stored.n_rows;
    return BMX_OK;
}

bmx_status bmx_reader_next(bmx_reader *reader, size_t max_rows, bmx_rows *rows)
{
    BMX_DEFAULT_MODES;
    BMX_REQUIRE(reader && rows, "reader and rows");
    if (reader->failed)
        return bmx_fail(BMX_ERR_ARGUMENT, "this reader has already failed");
    BMX_TRY(bmx_import(&(bmx_rows){0}, sizeof(bmx_rows), rows, "bmx_rows"));

    bmx_rows block = {.dtype = bmx_element_dtype(reader->type), .n_columns = reader->n_columns};
    const size_t n = bmx_min(max_rows, bmx_ceil_div(BLOCK_ELEMENTS, reader->n_columns));
    const bmx_status status = n > 0 ? next_block(reader, n, &block) : BMX_OK;
    reader->failed = status != BMX_OK;
    return status == BMX_OK ? bmx_export(rows, &block, sizeof block, "bmx_rows") : status;
}

bmx_status bmx_reader_allow_seeking(bmx_reader *reader, bmx_read_at_fn read_at)
{
    if (!reader || !read_at || reader->n_given > 0)
        return bmx_fail(BMX_ERR_ARGUMENT, "seeking needs read_at, and a reader that is unused");
    reader->read_at = read_at;
    return BMX_OK;
}

bool bmx_reader_in_place(const bmx_reader *reader, size_t *offset, size_t *stride)
{
    if (!reader || !offset || !stride || reader->stride == 0 ||
        !bmx_element_is_native(reader->type) || reader->offset % reader->type.size != 0)
        return false;
    *offset = reader->offset;
    *stride = reader->stride;
    return true;
}

void bmx_reader_free(bmx_reader *reader)
{
    if (!reader)
        return;
    free(reader->bytes);
    free(reader->unpacked.memory);
    free(reader);
}
