/* Targets for what the command itself parses: tables, numbers and the values of options. */
#include <getopt.h>
#include <math.h>
#include <sanitizer/lsan_interface.h>
#include <setjmp.h>
#include <string.h>

#include "fuzz.h"
#include "input/input.h"
#include "input/text/decimal.h"
#include "input/text/number.h"
#include "support/memory.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))

/* A few compressed bytes can hold any number of rows. */
enum { BLOCK_ROWS = 50, MAX_ROWS = 2000, MEMORY = 1 << 26 };

/* What `impute` copies must add up to the file. */
static void require_same_text(const table *source, sample *rest)
{
    const size_t size = source->n_kept_bytes;
    if (!stream_is_plain_file(source->bytes))
        return;
    REQUIRE(source->n_rows > 0 ? size <= rest->size : size == rest->size);
    REQUIRE(size == 0 || memcmp(source->kept_text, rest->bytes, size) == 0);
    *rest = (sample){rest->bytes + size, rest->size - size};
}

/* Reads as `score` does. There must be one message for a failure, and none otherwise. */
static void read_table(sample file, const input_settings *settings)
{
    input in = {0};
    sample rest = file;
    bool ok = input_open(&in, write_in_folder("data", file), settings, NULL);
    for (bool more = ok; more; more = ok && in.table->n_rows > 0 && in.n_read < MAX_ROWS) {
        ok = input_next(&in, input_block_rows(&in, BLOCK_ROWS));
        if (ok)
            add_rows(0, &in.rows);
        for (size_t i = 1; ok && i < in.table->n_rows; i++)
            REQUIRE(in.table->places[i] > in.table->places[i - 1]);
        if (ok && in.table->verbatim)
            require_same_text(in.table, &rest);
        else
            REQUIRE(!ok || in.table->n_kept_cells == in.table->n_rows * in.table->kept.count);
    }
    input_close(&in);
    REQUIRE(take_error_count() == !ok);
}

void fuzz_table(sample file)
{
    read_table(file, &(input_settings){.keep = "1", .memory = MEMORY});
}

/* The last byte picks the settings. */
void fuzz_text(sample file)
{
    static const input_settings settings[] = {
        {.keep = "1", .per_row = true},
        {.missing = MISSING_DROP, .weights = "2"},
        {.separator = "space"},
        {.separator = ";", .decimal = "comma"},
        {.separator = "none"},
        {.header = "2", .na_values = "-9,x", .totals = TOTALS_SKIP},
        {.header = "none", .columns = "2,1"},
        {.encoding = "utf-16"},
        {.encoding = "windows-1252"},
        {0},
        {.verbatim = true, .per_row = true},
        {.skip = "1,3..4", .quote = QUOTE_NONE, .exclude = "1"},
    };
    const size_t choice = file.size > 0 ? file.bytes[file.size - 1] : 0;
    file.size -= choice < COUNT(settings) && file.size > 0;
    read_table(file, &settings[choice < COUNT(settings) ? choice : 0]);
}

/* Whatever both read as plain decimal notation, strtod() must give the same bits for. */
void fuzz_number(sample cell)
{
    const text_span span = {(const char *)cell.bytes, cell.size};
    char *text = text_of(cell), *end = NULL;
    const double expected = strtod(text, &end);
    double value = 0;
    if (cell.size > 0 && strspn(text, "0123456789+-.eE") == cell.size) {
        const bool ok = parse_decimal(span, '.', 0, &value);
        REQUIRE(ok == !*end &&
                (!ok || (value == expected && !signbit(value) == !signbit(expected))));
    }
    for (const char *mark = ".,"; *mark; mark++) {
        const reading result = read_cell(span, *mark, &value);
        double quickly = 0;
        if (parse_short_decimal(span, *mark, &quickly))
            REQUIRE(result == READ_NUMBER && quickly == value &&
                    !signbit(quickly) == !signbit(value));
        REQUIRE(result == READ_WORD || (result == READ_MISSING) == (bool)isnan(value));
    }
    free(text);
}

static jmp_buf left;

void leave_command(int status)
{
    longjmp(left, status + 1);
}

static int run_command(int argc, char **argv)
{
    optind = 0;
    const int jump = setjmp(left);
    return jump ? jump - 1 : command_main(argc, argv);
}

/* The first byte picks a line, and the rest is the value of its last option. None of those is a
 * path, and a file that is absent ends a command before any long work. */
void fuzz_options(sample value)
{
    static const char *const lines[][4] = {
        {"fit", "rows.csv", "-k1", "columns"},
        {"fit", "rows.csv", "-k1", "weights"},
        {"fit", "rows.csv", "-k1", "separator"},
        {"fit", "rows.csv", "-k1", "decimal"},
        {"fit", "rows.csv", "-k1", "header"},
        {"fit", "rows.csv", "-k1", "memory"},
        {"fit", "rows.csv", "-k1", "reg-covar"},
        {"fit", "absent", "-k1", "freeze"},
        {"fit", "absent", "-k1", "covariance"},
        {"fit", "rows.csv", "-k1", "na-values"},
        {"fit", "absent", "-k1", "threads"},
        {"select", "absent", "--json", "components"},
        {"condition", "model.json", "--json", "given"},
        {"marginal", "model.json", "--json", "columns"},
        {"pwl", NULL, "--table=", "clip"},
        {"pwl", NULL, "--table=", "scale-in"},
        {"fit", "rows.csv", "-k1", "skip"},
        {"fit", "rows.csv", "-k1", "exclude"},
    };
    static bool has_files;
    if (!has_files) {
        write_in_folder("rows.csv", sample_of("a,B c,\"d,e\",f\n1,2,3,x\n2,5,4,y\n4,1,7,z\n"));
        write_in_folder(
            "model.json",
            sample_of("{\"covariance_type\": \"spherical\", \"columns\": [\"a\", \"B c\", "
                      "\"d=e\"], \"weights\": [1], \"means\": [[0, 1, 2]], "
                      "\"covariances\": [1]}"));
        has_files = true;
    }
    if (value.size == 0)
        return;
    const char *const *line = lines[value.bytes[0] % COUNT(lines)];
    char *text = text_of((sample){value.bytes + 1, value.size - 1});
    char *words[] = {
        format_text("%s", line[1] ? path_in_folder(line[1]) : "clip"),
        format_text("%s%s", line[2], line[1] ? "" : path_in_folder("absent")),
        format_text("--%s=%s", line[3], text),
    };
    char *argv[] = {"bellmix", (char *)line[0], words[0], words[1], words[2], NULL};
    __lsan_disable(); /* a mistake in the arguments ends the process without tidying */
    const int status = run_command(COUNT(argv) - 1, argv);
    __lsan_enable();
    REQUIRE(take_error_count() == (status != 0));
    for (size_t i = 0; i < COUNT(words); i++)
        free(words[i]);
    free(text);
}
