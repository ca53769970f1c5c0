/* NumPy's .npy files, versions 1 to 3: a signature, a header, then the elements. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "core/error.h"
#include "formats/npy_header.h"
#include "formats/reader.h"

enum { SIGNATURE_SIZE = 6, VERSION_END = 8, MAX_HEADER_SIZE = 1 << 20 };

/* For a file that has this many bytes of elements, which is not as many as its header says. */
static bmx_status refuse_length(const bmx_reader *reader, size_t length)
{
    const size_t n = reader->n_rows, d = reader->n_columns, size = reader->type.size;
    if (length > n * d * size)
        return bmx_fail(BMX_ERR_FORMAT, "the file goes on after its array of %zu x %zu values", n,
                        d);
    return bmx_fail(BMX_ERR_FORMAT, "the file is cut short: it has %zu of %zu x %zu values",
                    length / size, n, d);
}

/* Holds `count` elements, which follow `before` others. */
static bmx_status hold_elements(bmx_reader *reader, size_t before, size_t count)
{
    const size_t size = count * reader->type.size, total = reader->n_rows * reader->n_columns;
    /* Asking for a byte more than is left shows whether the file ends where it should. */
    BMX_TRY(bmx_reader_hold(reader, size + (before + count == total)));
    return reader->n_bytes == size
               ? BMX_OK
               : refuse_length(reader, before * reader->type.size + reader->n_bytes);
}

static bmx_status next_in_c_order(bmx_reader *reader, size_t max_rows, bmx_stored_rows *stored)
{
    const size_t n = bmx_min(max_rows, reader->n_rows - reader->n_given);
    const size_t d = reader->n_columns, size = reader->type.size;
    reader->n_bytes = 0;
    BMX_TRY(hold_elements(reader, reader->n_given * d, n * d));
    *stored = (bmx_stored_rows){reader->bytes, n, d * size, size};
    return BMX_OK;
}

/* Reads `size` bytes from `at` in the array, or as many as there are. */
static bmx_status read_at(const bmx_reader *reader, size_t at, unsigned char *bytes, size_t *size)
{
    size_t done = 0;
    for (ptrdiff_t got = 1; got > 0 && done < *size; done += (size_t)got) {
        got = reader->read_at(bytes + done, *size - done, reader->offset + at + done,
                              reader->context);
        if (got < 0)
            return bmx_fail(BMX_ERR_IO, "cannot read the file: %s", strerror(errno));
    }
    *size = done;
    return BMX_OK;
}

/* Finds by bisection where the file ends, or that it goes on after the array. */
static bmx_status check_length(const bmx_reader *reader)
{
    const size_t wanted = reader->n_rows * reader->n_columns * reader->type.size;
    size_t low = 0;
    for (size_t high = wanted + 1; low < high;) {
        const size_t middle = low + (high - low) / 2;
        size_t got = 1;
        BMX_TRY(read_at(reader, middle, &(unsigned char){0}, &got));
        low = got ? middle + 1 : low;
        high = got ? high : middle;
    }
    return low == wanted ? BMX_OK : refuse_length(reader, low);
}

/* Holds n elements of each column. */
static bmx_status seek_columns(bmx_reader *reader, size_t n)
{
    const size_t d = reader->n_columns, size = reader->type.size;
    if (reader->n_given == 0)
        BMX_TRY(check_length(reader));
    if (reader->capacity < n * d * size) {
        free(reader->bytes);
        reader->bytes = bmx_alloc(n * d, size);
        reader->capacity = reader->bytes ? n * d * size : 0;
        if (!reader->bytes)
            return bmx_fail_memory("the file's rows");
    }
    for (size_t c = 0; c < d; c++) {
        const size_t at = (c * reader->n_rows + reader->n_given) * size;
        size_t got = n * size;
        BMX_TRY(read_at(reader, at, reader->bytes + c * n * size, &got));
        if (got < n * size)
            return refuse_length(reader, at + got);
    }
    return BMX_OK;
}

static bmx_status next_in_fortran_order(bmx_reader *reader, size_t max_rows,
                                        bmx_stored_rows *stored)
{
    const size_t n = bmx_min(max_rows, reader->n_rows - reader->n_given), size = reader->type.size;
    if (reader->read_at && reader->n_rows > 0) {
        const bmx_status status = seek_columns(reader, n);
        *stored = (bmx_stored_rows){reader->bytes, n, size, n * size};
        return status;
    }
    const bmx_status status = hold_elements(reader, 0, reader->n_rows * reader->n_columns);
    *stored =
        (bmx_stored_rows){reader->bytes + reader->n_given * size, n, size, reader->n_rows * size};
    return status;
}

static bmx_status hold_header(bmx_reader *reader, size_t size)
{
    BMX_TRY(bmx_reader_hold(reader, size));
    if (reader->n_bytes < size)
        return bmx_fail(BMX_ERR_FORMAT, "the file is cut short inside its .npy header");
    return BMX_OK;
}

bmx_status bmx_open_npy(bmx_reader *reader)
{
    BMX_TRY(hold_header(reader, VERSION_END + 4));
    if (memcmp(reader->bytes, "\x93NUMPY", SIGNATURE_SIZE) != 0)
        return bmx_fail(BMX_ERR_FORMAT, "the file does not start as a .npy file does");
    const int major = reader->bytes[SIGNATURE_SIZE], minor = reader->bytes[SIGNATURE_SIZE + 1];
    if (major < 1 || major > 3 || minor != 0)
        return bmx_fail(BMX_ERR_FORMAT, ".npy version %d.%d is not one of 1.0, 2.0 and 3.0", major,
                        minor);

    const size_t start = VERSION_END + (major == 1 ? 2 : 4);
    const size_t size =
        bmx_unpack_unsigned(reader->bytes + VERSION_END, start - VERSION_END, false);
    if (size > MAX_HEADER_SIZE)
        return bmx_fail(BMX_ERR_LIMIT, "the .npy header claims %zu bytes; the limit is %d", size,
                        MAX_HEADER_SIZE);
    bmx_npy_header header;
    BMX_TRY(hold_header(reader, start + size));
    BMX_TRY(bmx_parse_npy_header((const char *)reader->bytes + start, size, &header));
    reader->n_bytes = 0;
    reader->type = header.type;
    reader->n_rows = header.n_rows;
    reader->n_columns = header.n_columns;
    reader->offset = start + size;
    reader->stride = header.fortran_order ? 0 : header.n_columns;
    reader->next = header.fortran_order ? next_in_fortran_order : next_in_c_order;
    return BMX_OK;
}
