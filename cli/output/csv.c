#include "output/csv.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "input/text/number.h"
#include "support/memory.h"
#include "support/message.h"
#include "support/progress.h"
#include "system/terminal.h"

static bool row_begun, pipe_closed;

void put_raw(const char *text, size_t size)
{
    for (size_t at = 0; at < size; at++) {
        const size_t safe = output_is_terminal() ? printable_size(text + at, size - at) : size;
        fwrite(text + at, 1, safe, stdout);
        at += safe;
        if (at < size && !(text[at] == '\r' && at + 1 < size && text[at + 1] == '\n'))
            putchar(text[at] == '\n' || text[at] == '\t' ? text[at] : '?');
    }
}

static void begin_cell(void)
{
    if (output_is_terminal())
        progress_clear();
    if (row_begun)
        putchar(',');
    row_begun = true;
}

static bool is_one_of(char c, const char *set)
{
    return c != '\0' && strchr(set, c);
}

static bool is_formula(const char *text, size_t size)
{
    return size > 1 && is_one_of(text[0], "=+-@\t\r") && !is_number((text_span){text, size});
}

static bool needs_quotes(const char *text, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if (is_one_of(text[i], ",;\"\t\r\n")) /* some spreadsheets split at semicolons and tabs */
            return true;
    return size > 0 && (is_one_of(text[0], " #") || text[size - 1] == ' ');
}

void put_bytes(const char *text, size_t size)
{
    const bool quoted = needs_quotes(text, size);
    begin_cell();
    if (quoted)
        putchar('"');
    if (is_formula(text, size))
        putchar('\'');
    for (const char *quote; quoted && (quote = memchr(text, '"', size)); text = quote + 1) {
        put_raw(text, (size_t)(quote - text));
        fputs("\"\"", stdout);
        size -= (size_t)(quote + 1 - text);
    }
    put_raw(text, size);
    if (quoted)
        putchar('"');
}

void put_text(const char *text)
{
    put_bytes(text, strlen(text));
}

void put_formatted(const char *format, ...)
{
    OWNED char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    const int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    put_text(allocated(size < 0 ? NULL : text));
}

void put_double(double value)
{
    begin_cell();
    printf("%.17g", value);
}

void put_result(const void *results, bmx_dtype dtype, size_t index)
{
    begin_cell();
    if (dtype == BMX_FLOAT64)
        printf("%.17g", ((const double *)results)[index]);
    else
        printf("%.9g", ((const float *)results)[index]);
}

void put_count(size_t value)
{
    begin_cell();
    printf("%zu", value);
}

void put_label(int64_t label)
{
    begin_cell();
    printf("%lld", (long long)label);
}

void put_missing(void)
{
    put_text("NaN"); /* not an empty cell, which alone on its line would be skipped as blank */
}

void end_row(void)
{
    putchar('\n');
    row_begun = false;
}

bool reader_has_left(void)
{
    pipe_closed |= errno == EPIPE;
    return pipe_closed;
}

bool flush_output(void)
{
    return (fflush(stdout) == 0 && !ferror(stdout)) ||
           (!reader_has_left() && fail("cannot write to standard output: %s", strerror(errno)));
}

int exit_status(bool ok)
{
    ok = (ok && flush_output()) || (pipe_closed && !error_was_reported());
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
