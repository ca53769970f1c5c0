#include "input/text/decimal.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "support/memory.h"

enum {
    MAX_DIGITS = 19,        /* as many as fit 64 bits */
    MAX_EXACT_TEN = 22,     /* the last power of ten that is a float64 */
    MAX_FIVE = 27,          /* the last power of five that fits 63 bits */
    EXPONENT_CAP = 1 << 30, /* far past where any digits give 0 or infinity */
};

__extension__ typedef unsigned __int128 uint128;

#define FOUR_POWERS(p) (p), 5 * (p), 25 * (p), 125 * (p)
static const uint64_t powers_of_five[MAX_FIVE + 1] = {FOUR_POWERS(1),
                                                      FOUR_POWERS(625),
                                                      FOUR_POWERS(390625),
                                                      FOUR_POWERS(244140625ULL),
                                                      FOUR_POWERS(152587890625ULL),
                                                      FOUR_POWERS(95367431640625ULL),
                                                      FOUR_POWERS(59604644775390625ULL)};

static double power_of_two(int exponent)
{
    const uint64_t bits = (uint64_t)(1023 + exponent) << 52;
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* digits * 10^exponent. Each branch rounds once: 10 is 5 * 2, and the twos are exact. */
static double scale(uint64_t digits, int exponent)
{
    const int size = abs(exponent);
    const uint64_t five = powers_of_five[size];
    if (digits >> 53 == 0 && size <= MAX_EXACT_TEN) {
        const double whole = (double)(int64_t)digits, factor = (double)(int64_t)five;
        return (exponent < 0 ? whole / factor : whole * factor) * power_of_two(exponent);
    }
    if (exponent >= 0)
        return (double)((uint128)digits * five) * power_of_two(exponent);
    /* Shifted so that the quotient has 62 or 63 bits; its last bit then records a remainder. */
    const int shift = 62 + __builtin_clzll(digits | 1) - __builtin_clzll(five);
    const uint128 dividend = (uint128)digits << shift;
    const uint64_t quotient = (uint64_t)(dividend / five);
    const bool remainder = quotient * five != (uint64_t)dividend;
    return (double)(int64_t)(quotient | remainder) * power_of_two(exponent - shift);
}

/* The same for any number of digits, which may have a mark among them, and any exponent. */
static double scale_slowly(const char *digits, const char *end, char mark, long exponent)
{
    enum { EXPONENT_ROOM = 24 };
    char *text = allocate((size_t)(end - digits) + EXPONENT_ROOM, 1), *out = text;
    for (; digits < end; digits++)
        if (*digits != mark)
            *out++ = *digits;
    snprintf(out, EXPONENT_ROOM, "e%ld", exponent);
    const double value = strtod(text, NULL);
    free(text);
    return value;
}

static bool is_digit(char c)
{
    return (unsigned char)(c - '0') < 10;
}

/* Appends digits to a number, which wraps round if there are too many. */
static const char *take_digits(const char *at, const char *end, uint64_t *number)
{
    uint64_t sum = *number;
    for (; at < end && is_digit(*at); at++)
        sum = sum * 10 + (uint64_t)(*at - '0');
    *number = sum;
    return at;
}

/* Fortran writes D, always with a sign. */
static bool parse_exponent(const char *at, const char *end, long *exponent)
{
    const char letter = (char)(*at++ | 0x20);
    const bool has_sign = at < end && (*at == '-' || *at == '+'), negative = has_sign && *at == '-';
    at += has_sign;
    if (at == end || !(letter == 'e' || (letter == 'd' && has_sign)))
        return false;
    long size = 0;
    for (; at < end && is_digit(*at); at++)
        size = size < EXPONENT_CAP ? size * 10 + (*at - '0') : size;
    *exponent = negative ? -size : size;
    return at == end;
}

bool parse_decimal(text_span span, char mark, int shift, double *value)
{
    if (span.size == 0)
        return false;
    const bool negative = *span.text == '-';
    const char *const first = span.text + (negative || *span.text == '+');
    const char *const end = span.text + span.size;

    uint64_t digits = 0;
    const char *at = take_digits(first, end, &digits);
    long n_digits = at - first, n_decimals = 0, exponent = 0;
    if (at < end && *at == mark) {
        const char *fraction = at + 1;
        at = take_digits(fraction, end, &digits);
        n_decimals = at - fraction;
        n_digits += n_decimals;
    }
    if (n_digits == 0 || (at < end && !parse_exponent(at, end, &exponent)))
        return false;
    exponent += shift - n_decimals;

    for (const char *c = first; n_digits > MAX_DIGITS && (*c == '0' || *c == mark); c++)
        n_digits -= *c == '0';
    const double size = n_digits <= MAX_DIGITS && labs(exponent) <= MAX_FIVE
                            ? scale(digits, (int)exponent)
                            : scale_slowly(first, at, mark, exponent);
    *value = size * (1 - 2 * negative); /* without a branch, since signs are unpredictable */
    return true;
}
