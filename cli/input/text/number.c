#include "input/text/number.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "input/text/decimal.h"

enum { MAX_GROUPED_SIZE = 400 };

/* The commonest come first, and what Windows' C library prints for NaN last. */
static const char *const missing_words[] = {
    "NA",        "NaN",    "N/A",     "null",    "none",     "-",    ".",       "?",
    "",          "--",     "---",     "\u2013",  "\u2014",   "#N/A", "#NA",     "#NV",
    "#N/A N/A",  "<NA>",   "n.a.",    "n.a",     "k.A.",     "NaT",  "missing", "unknown",
    "undefined", "nil",    "(null)",  "(blank)", "\\N",      "-nan", "+nan",    "nan(ind)",
    "-nan(ind)", "1.#IND", "-1.#IND", "1.#QNAN", "-1.#QNAN", NULL};
static const char *const minus_signs[] = {"-", "\u2212", "\u2013", NULL};
static const char *const currencies[] = {"$", "€", "£", "¥", NULL};

static size_t count_digits(text_span span)
{
    size_t count = 0;
    while (count < span.size && isdigit((unsigned char)span.text[count]))
        count++;
    return count;
}

/* Reads a number whose whole part is in groups of three, such as 1,234,567.8 or 1 234,5. */
static reading read_grouped(text_span rest, char mark, int shift, double *value)
{
    const char *const other_mark[] = {mark == '.' ? "," : ".", NULL};
    const char *const *gaps = WORDS(" ", "\u00a0", "\u202f", "\u2009", "'", "\u2019");
    size_t n_digits = count_digits(rest);
    if (n_digits == 0 || n_digits > 3 || *rest.text == '0' || rest.size > MAX_GROUPED_SIZE)
        return READ_WORD;
    const bool by_mark = n_digits < rest.size && rest.text[n_digits] == **other_mark;

    char plain[MAX_GROUPED_SIZE];
    size_t size = 0;
    for (;;) {
        memcpy(plain + size, rest.text, n_digits);
        size += n_digits;
        rest = (text_span){rest.text + n_digits, rest.size - n_digits};
        if (!strip_prefix(&rest, by_mark ? other_mark : gaps))
            break;
        n_digits = count_digits(rest);
        if (n_digits != 3)
            return READ_WORD;
    }
    memcpy(plain + size, rest.text, rest.size);
    if ((rest.size > 0 && *rest.text != mark) ||
        !parse_decimal((text_span){plain, size + rest.size}, mark, shift, value))
        return READ_WORD;
    return by_mark ? READ_GROUPED : READ_NUMBER;
}

static bool strip_currency(text_span *cell)
{
    const bool found = strip_prefix(cell, currencies) || strip_suffix(cell, currencies);
    *cell = trimmed(*cell);
    return found;
}

/* Removes a sign in front or behind, or an accountant's brackets, and returns 1 or -1. */
static double strip_sign(text_span *cell)
{
    text_span inner = *cell;
    if (strip_prefix(&inner, WORDS("(")) && strip_suffix(&inner, WORDS(")"))) {
        *cell = inner;
        return -1;
    }
    if (strip_prefix(cell, WORDS("+")))
        return 1;
    return strip_prefix(cell, minus_signs) || strip_suffix(cell, minus_signs) ? -1 : 1;
}

static reading read_decorated(text_span cell, char mark, double *value)
{
    const bool has_currency = strip_currency(&cell);
    const double sign = strip_sign(&cell);
    const bool percent = !has_currency && !strip_currency(&cell) && strip_suffix(&cell, WORDS("%"));
    const int shift = percent ? -2 : 0;
    cell = trimmed(cell);
    if (cell.size == 0 || *cell.text == '-' || *cell.text == '+')
        return READ_WORD;

    reading result = READ_NUMBER;
    if (span_is_one_of(cell, WORDS("inf", "infinity", "\u221e")))
        *value = INFINITY;
    else if (!parse_decimal(cell, mark, shift, value))
        result = read_grouped(cell, mark, shift, value);
    *value *= sign;
    return result;
}

static bool is_wrapping(char c, bool garbled)
{
    return (c && strchr("[](){};,", c)) || (garbled && !isascii(c));
}

reading read_cell(text_span cell, char mark, double *value)
{
    if (parse_decimal(cell, mark, 0, value))
        return READ_NUMBER;
    *value = NAN;
    if (cell.size == 0)
        return READ_MISSING;
    cell = trimmed(cell);
    return span_is_one_of(cell, missing_words) ? READ_MISSING : read_decorated(cell, mark, value);
}

bool is_wrapped_number(text_span cell)
{
    const bool garbled = !is_utf8(cell);
    const size_t size = cell.size;
    while (cell.size > 0 && is_wrapping(cell.text[0], garbled))
        cell = (text_span){cell.text + 1, cell.size - 1};
    while (cell.size > 0 && is_wrapping(cell.text[cell.size - 1], garbled))
        cell.size--;
    char spaced[MAX_GROUPED_SIZE]; /* French thousands have no-break spaces between them */
    if (!garbled || cell.size > sizeof spaced)
        return cell.size < size && is_number(cell);
    for (size_t i = 0; i < cell.size; i++)
        spaced[i] = (char)(isascii(cell.text[i]) ? cell.text[i] : ' ');
    return is_number((text_span){spaced, cell.size});
}

bool is_number(text_span cell)
{
    double value;
    return read_cell(cell, '.', &value) >= READ_NUMBER ||
           read_cell(cell, ',', &value) >= READ_NUMBER;
}

bool is_failed_value(text_span cell)
{
    text_span rest = cell;
    if (strip_prefix(&rest, WORDS("#")))
        return span_is_one_of(cell, missing_words) ||
               (!memchr(rest.text, ' ', rest.size) && strip_suffix(&rest, WORDS("!", "?")));
    if (strip_prefix(&rest, WORDS("<=", ">=", "<", ">", "≤", "≥", "~")) && is_number(rest))
        return true;
    return span_is_one_of(trimmed(rest),
                          WORDS("ND", "n.d.", "n/d", "BDL", "DL", "LOD", "LOQ", "error"));
}
