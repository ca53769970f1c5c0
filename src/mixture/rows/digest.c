/* The rows' checksum is a polynomial, with one row's checksum for each coefficient. */
#include "mixture/rows/digest.h"

#include <string.h>

#include "core/error.h"
#include "core/memory.h"

static const uint64_t ODD = 0x9e3779b97f4a7c15u;

static uint64_t stir(uint64_t digest, uint64_t word)
{
    digest = (digest ^ word) * ODD;
    digest = (digest ^ digest >> 32) * ODD;
    return digest ^ digest >> 29;
}

uint64_t bmx_digest_bytes(uint64_t digest, const void *bytes, size_t size)
{
    const unsigned char *next = bytes;
    uint64_t word;
    for (; size >= sizeof word; size -= sizeof word, next += sizeof word) {
        memcpy(&word, next, sizeof word);
        digest = stir(digest, word);
    }
    for (word = 1; size > 0; size--)
        word = word << 8 | *next++;
    return stir(digest, word);
}

bmx_status bmx_digest_rows(const bmx_rows *rows, uint64_t *digest)
{
    if (rows->on_device)
        return bmx_fail(BMX_ERR_ARGUMENT, "a checkpoint needs the rows in host memory");
    const size_t width = bmx_dtype_size(rows->dtype);
    const bmx_rows errors = bmx_errors_of(rows);
    uint64_t total = 0;
    for (size_t i = 0; i < rows->n_rows; i++) {
        const double weight = bmx_row_weight(rows, i);
        uint64_t bits;
        memcpy(&bits, &weight, sizeof bits);
        const char *row = (const char *)rows->data + i * rows->stride * width;
        if (rows->error_kind)
            bits = bmx_digest_bytes(bits, (const char *)errors.data + i * errors.stride * width,
                                    errors.n_columns * width);
        total = total * ODD + bmx_digest_bytes(stir(0, bits), row, rows->n_columns * width);
    }
    *digest = total;
    return BMX_OK;
}

uint64_t bmx_digest_join(uint64_t first, uint64_t second, uint64_t n_second)
{
    for (uint64_t power = ODD; n_second; n_second /= 2, power *= power)
        first *= n_second % 2 ? power : 1;
    return first + second;
}
