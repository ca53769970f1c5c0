/* Plain decimal notation to float64, correctly rounded. */
#ifndef CLI_DECIMAL_H
#define CLI_DECIMAL_H

#include <stdint.h>
#include <string.h>

#include "input/table/span.h"

/* Reads a span that is all of the form -12.5e-3, with `mark` in place of the point, and multiplies
 * it by 10 to the `shift`. A number too large for float64 becomes infinite. */
bool parse_decimal(text_span span, char mark, int shift, double *value);

/* One to eight bytes as a little-endian word, without reading past them. */
static inline uint64_t load_short(const unsigned char *text, size_t size)
{
    if (size < 4)
        return text[0] | (uint64_t)text[size / 2] << size / 2 * 8 |
               (uint64_t)text[size - 1] << (size - 1) * 8;
    uint32_t low, high;
    memcpy(&low, text, sizeof low);
    memcpy(&high, text + size - sizeof high, sizeof high);
    return low | (uint64_t)high << (size - sizeof high) * 8;
}

/* parse_decimal() for the common case: an optional minus sign, then at most eight bytes of digits
 * and one mark. They are converted in one 64-bit word, since a loop's end would be mispredicted. */
static inline bool parse_short_decimal(text_span span, char mark, double *value)
{
    static const double divisors[2][8] = {{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7},
                                          {-1, -1e1, -1e2, -1e3, -1e4, -1e5, -1e6, -1e7}};
    if (span.size == 0)
        return false;
    const bool negative = *span.text == '-';
    const size_t size = span.size - negative;
    if (size == 0 || size > 8)
        return false;
    const uint64_t each = 0x0101010101010101;
    uint64_t word = load_short((const unsigned char *)span.text + negative, size);
    word = (word ^ '0' * each) << (8 - size) * 8;
    const uint64_t others = ((word + (0x80 - 10) * each) | word) >> 7 & each; /* not digits */
    size_t n_decimals = 0;
    if (others) {
        n_decimals = (size_t)__builtin_clzll(others) / 8;
        if (others & (others - 1) || size == 1 || span.text[span.size - 1 - n_decimals] != mark)
            return false;
        word = (word & -(others << 8)) | (word & (others - 1)) << 8;
    }
    word = (word * 10 + (word >> 8)) & 0x00ff00ff00ff00ff;
    word = (word * 100 + (word >> 16)) & 0x0000ffff0000ffff;
    *value = (uint32_t)(word * 10000 + (word >> 32)) / divisors[negative][n_decimals];
    return true;
}

#endif
