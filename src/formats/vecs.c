/* .fvecs, .bvecs and .ivecs: no header, and each row starts with its length. */
#include "core/error.h"
#include "formats/reader.h"

enum { LENGTH_SIZE = 4 };

static int32_t length_at(const unsigned char *bytes)
{
    return (int32_t)bmx_unpack_unsigned(bytes, LENGTH_SIZE, false);
}

static bmx_status next_vectors(bmx_reader *reader, size_t max_rows, bmx_stored_rows *stored)
{
    const size_t step = LENGTH_SIZE + reader->n_columns * reader->type.size;
    if (reader->n_given > 0) /* before that, the first row's length is held */
        reader->n_bytes = 0;
    BMX_TRY(bmx_reader_hold(reader, max_rows * step));

    for (size_t at = 0; at + LENGTH_SIZE <= reader->n_bytes; at += step) {
        const int32_t length = length_at(reader->bytes + at);
        if ((size_t)length != reader->n_columns)
            return bmx_fail(BMX_ERR_FORMAT, "row %zu claims %d values, but the first has %zu",
                            reader->n_given + at / step + 1, (int)length, reader->n_columns);
    }
    const size_t n_rows = reader->n_bytes / step;
    if (reader->n_bytes % step != 0)
        return bmx_fail(BMX_ERR_FORMAT, "the file is cut short: row %zu has %zu of its %zu bytes",
                        reader->n_given + n_rows + 1, reader->n_bytes % step, step);
    *stored = (bmx_stored_rows){reader->bytes + LENGTH_SIZE, n_rows, step, reader->type.size};
    return BMX_OK;
}

bmx_status bmx_open_vecs(bmx_reader *reader, bmx_reader_format format)
{
    static const bmx_element_type types[] = {
        [BMX_READER_FVECS] = {.kind = 'f', .size = 4},
        [BMX_READER_BVECS] = {.kind = 'u', .size = 1},
        [BMX_READER_IVECS] = {.kind = 'i', .size = 4},
    };
    BMX_TRY(bmx_reader_hold(reader, LENGTH_SIZE));
    if (reader->n_bytes < LENGTH_SIZE)
        return bmx_fail(BMX_ERR_FORMAT, "the file is %s", reader->n_bytes ? "cut short" : "empty");
    const int32_t length = length_at(reader->bytes);
    if (length <= 0)
        return bmx_fail(BMX_ERR_FORMAT, "row 1 claims %d values", (int)length);
    reader->type = types[format];
    reader->n_columns = (size_t)length;
    reader->offset = LENGTH_SIZE;
    // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): every type has a size
    reader->stride = reader->n_columns + LENGTH_SIZE / reader->type.size;
    reader->next = next_vectors;
    return BMX_OK;
}
