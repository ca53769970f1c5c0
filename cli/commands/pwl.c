#include "output/pwl.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "commands/commands.h"
#include "output/csv.h"
#include "output/file.h"
#include "support/memory.h"
#include "support/message.h"
#include "system/terminal.h"

/* In the order of bmx_function. */
static const char *const FUNCTIONS[] = {"sigmoid", "tanh", "relu", "leaky_relu", "identity",
                                        "clip",    "exp",  "log",  "softplus"};

enum { FORMAT_NONE = -1, FORMAT_RAW, FORMAT_JSON, FORMAT_SVG, FORMAT_C };

typedef struct {
    bmx_pwl_options design;
    const char *scale_in, *scale_out, *domain, *clip, *negative_slope;
    const char *table_path, *output, *name;
    int format;
    bool json;
} pwl_settings;

static bmx_function parse_function(const char *given)
{
    char *name = format_text("%s", given);
    for (char *c = name; (c = strchr(c, '-'));)
        *c = '_';
    size_t found = 0;
    while (found < BMX_FUNCTION_CUSTOM && strcasecmp(name, FUNCTIONS[found]) != 0)
        found++;
    free(name);
    if (found == BMX_FUNCTION_CUSTOM)
        usage_error(&pwl_command, "there is no function \"%s\"", given);
    return (bmx_function)found;
}

/* A number such as 0.5 or 2^24, between any spaces. Empty text leaves the value. */
static bool read_number(const char *text, double *value)
{
    char *end = NULL;
    if (!text[strspn(text, " ")])
        return true;
    *value = strtod(text, &end);
    if (end > text && *end == '^') {
        text = end + 1;
        *value = copysign(pow(fabs(*value), strtod(text, &end)), *value);
    }
    return end > text && !end[strspn(end, " ")] && !isnan(*value);
}

static void parse_number(const char *option, const char *text, double *value)
{
    if (text && !read_number(text, value))
        usage_error(&pwl_command, "--%s must be a number, not \"%s\"", option, text);
}

/* An end that is left out is infinite. */
static void parse_interval(const char *option, const char *text, double range[2])
{
    if (!text)
        return;
    const char *dots = strstr(text, ".."), *split = dots ? dots : strchr(text, ',');
    char *low = format_text("%.*s", split ? (int)(split - text) : 0, text);
    range[0] = -INFINITY;
    range[1] = INFINITY;
    const bool ok =
        split && read_number(low, &range[0]) && read_number(split + (dots ? 2 : 1), &range[1]);
    free(low);
    if (!ok)
        usage_error(&pwl_command, "--%s must be LOW..HIGH, such as -10..2.5, not \"%s\"", option,
                    text);
}

static bmx_pwl_target parse_target(const char *function, const pwl_settings *settings)
{
    bmx_pwl_target target;
    bmx_pwl_target_init(&target, sizeof target);
    target.function = parse_function(function);
    if (settings->clip && target.function != BMX_FUNCTION_CLIP)
        usage_error(&pwl_command, "--clip is for the function clip");
    if (settings->negative_slope && target.function != BMX_FUNCTION_LEAKY_RELU)
        usage_error(&pwl_command, "--negative-slope is for the function leaky_relu");
    if (!settings->domain &&
        (target.function == BMX_FUNCTION_EXP || target.function == BMX_FUNCTION_LOG))
        usage_error(&pwl_command, "%s needs --domain, such as --domain %s",
                    FUNCTIONS[target.function],
                    target.function == BMX_FUNCTION_EXP ? "-10..2" : "0.01..100");
    parse_number("scale-in", settings->scale_in, &target.scale_in);
    parse_number("scale-out", settings->scale_out, &target.scale_out);
    parse_number("negative-slope", settings->negative_slope, &target.negative_slope);
    parse_interval("domain", settings->domain, target.domain);
    parse_interval("clip", settings->clip, target.clip);
    return target;
}

static int format_of(const char *path)
{
    static const struct {
        const char *ending;
        int format;
    } endings[] = {{".bin", FORMAT_RAW},   {".raw", FORMAT_RAW}, {".pwl", FORMAT_RAW},
                   {".json", FORMAT_JSON}, {".svg", FORMAT_SVG}, {".h", FORMAT_C}};
    const char *dot = strrchr(path, '.');
    for (size_t i = 0; dot && i < sizeof endings / sizeof *endings; i++)
        if (strcasecmp(dot, endings[i].ending) == 0)
            return endings[i].format;
    usage_error(&pwl_command, "%s does not end in .bin, .json, .svg or .h, so it needs --to", path);
}

static bool is_identifier(const char *name)
{
    for (const char *c = name; *c; c++)
        if (*c != '_' && !((unsigned char)*c < 128 && (c == name ? isalpha(*c) : isalnum(*c))))
            return false;
    return true;
}

/* Leaves `format` as that of the output file or, without one, of standard output. */
static void check_settings(pwl_settings *settings)
{
    const bmx_pwl_options *design = &settings->design;
    if (settings->table_path && (design->segments || design->uniform || design->max_error >= 0 ||
                                 design->max_error_percent >= 0))
        usage_error(&pwl_command,
                    "--table is measured as it is, so it takes no options for a design");
    if (settings->output && settings->format == FORMAT_NONE)
        settings->format = format_of(settings->output);
    if (settings->json && !settings->output) {
        if (settings->format != FORMAT_NONE && settings->format != FORMAT_JSON)
            usage_error(&pwl_command, "--json and --to cannot both print; add -o FILE");
        settings->format = FORMAT_JSON;
    }
    if (!settings->output && settings->format == FORMAT_RAW && output_is_terminal())
        usage_error(&pwl_command, "raw segments are not for a terminal; add -o FILE");
    if (settings->name && settings->format != FORMAT_C)
        usage_error(&pwl_command, "--name is for a C header");
    if (settings->name && !is_identifier(settings->name))
        usage_error(&pwl_command, "--name must be a C identifier, not \"%s\"", settings->name);
}

static bool load_table(const char *path, bmx_pwl **table)
{
    char bytes[BMX_MAX_SEGMENTS * sizeof(bmx_segment) + 1];
    FILE *file = fopen(path, "rb");
    const size_t size = file ? fread(bytes, 1, sizeof bytes, file) : 0;
    const bool ok = (file && !ferror(file)) || fail("cannot read %s: %s", path, strerror(errno));
    if (file)
        fclose(file);
    if (ok && size == sizeof bytes)
        return fail("%s is longer than the raw segments of any table: %zu bytes", path, size - 1);
    return ok && succeeded(bmx_pwl_create(bytes, size, table), path);
}

static bool save(const pwl_result *result, const pwl_settings *settings)
{
    const char *path = settings->output;
    if (settings->format == FORMAT_RAW)
        return save_bytes(path, result->segments, result->n_segments * sizeof(bmx_segment));
    if (settings->format == FORMAT_JSON)
        return save_pwl_json(result, path);
    if (settings->format == FORMAT_SVG)
        return save_pwl_picture(result, path);
    char name[32];
    snprintf(name, sizeof name, "pwl_%s", result->function);
    return save_pwl_header(result, settings->name ? settings->name : name, path);
}

static bool report(const pwl_result *result, const pwl_settings *settings)
{
    if (settings->format != FORMAT_NONE && !save(result, settings))
        return false;
    if (settings->output && settings->json && !saves_to_output() && !save_pwl_json(result, NULL))
        return false;
    if (settings->format == FORMAT_NONE || (settings->output && !settings->json))
        print_pwl(result);
    if (!flush_output())
        return false;
    const bmx_pwl_error *error = &result->error;
    note("%zu segment%s; max error %.6g (%.3g%%, %.4g output steps) at input %d",
         result->n_segments, plural(result->n_segments), error->max_error, error->max_error_percent,
         error->max_error * result->target.scale_out, error->worst_input);
    return true;
}

#define AT(member) offsetof(pwl_settings, member)

static const option_spec TARGET_OPTIONS[] = {
    {"scale-in", "X", 0, OPTION_TEXT, AT(scale_in),
     "the input that stands for 1, such as 2^16 (default: 2048)"},
    {"scale-out", "X", 0, OPTION_TEXT, AT(scale_out),
     "the output that stands for 1 (default: 2048)"},
    {"domain", "LOW..HIGH", 0, OPTION_TEXT, AT(domain),
     "the real inputs that matter (default: all of int32)"},
    {"negative-slope", "X", 0, OPTION_TEXT, AT(negative_slope), "of leaky_relu (default: 0.01)"},
    {"clip", "LOW..HIGH", 0, OPTION_TEXT, AT(clip), "the bounds of clip (default: -50..50)"},
    {0},
};

static const option_spec DESIGN_OPTIONS[] = {
    {"max-error", "X", 0, OPTION_REAL, AT(design.max_error), "the fewest segments for this error"},
    {"max-error-percent", "X", 0, OPTION_REAL, AT(design.max_error_percent),
     "the same, as GNA's percentage (default: 1)"},
    {"segments", "N", 0, OPTION_POSITIVE, AT(design.segments),
     "the least error for N segments, flat ends included"},
    {"uniform", NULL, 0, OPTION_FLAG, AT(design.uniform),
     "space the N segments equally (default N: 65)"},
    {"table", "FILE", 0, OPTION_TEXT, AT(table_path), "measure these raw segments instead"},
    {0},
};

static const option_spec OUTPUT_OPTIONS[] = {
    {"output", "FILE", 'o', OPTION_TEXT, AT(output),
     "write raw segments (.bin), .json, the error curve (.svg) or C (.h)"},
    {"to", "raw|json|svg|c", 0, OPTION_CHOICE, AT(format),
     "of that file, or without -o of standard output"},
    {"name", "NAME", 0, OPTION_TEXT, AT(name),
     "the header defines NAME_apply() (default: pwl_FUNCTION)"},
    {"json", NULL, 0, OPTION_FLAG, AT(json), "print the table and its error as one JSON object"},
    {0},
};

static bool run(const command *self, int argc, char **argv)
{
    pwl_settings settings = {.format = FORMAT_NONE};
    bmx_pwl_options_init(&settings.design, sizeof settings.design);
    const option_group groups[] = {{"The function", TARGET_OPTIONS, &settings},
                                   {"The design", DESIGN_OPTIONS, &settings},
                                   {"Output", OUTPUT_OPTIONS, &settings},
                                   {0}};
    const char *function = parse_arguments(self, groups, argc, argv)[0];
    pwl_result result = {.target = parse_target(function, &settings),
                         .error.size = sizeof result.error};
    const bmx_pwl_target *target = &result.target;
    result.function = FUNCTIONS[target->function];
    check_settings(&settings);

    bmx_pwl *table = NULL;
    bool ok = check_plan(&(file_plan){.table = settings.output, .source = settings.table_path});
    if (settings.table_path)
        ok = ok && load_table(settings.table_path, &table) &&
             succeeded(bmx_pwl_measure(table, target, NULL, &result.error), NULL);
    else
        ok = ok &&
             succeeded(bmx_pwl_design(target, &settings.design, NULL, &table, &result.error), NULL);
    result.table = table;
    ok = ok && succeeded(bmx_pwl_segments(table, &result.segments, &result.n_segments), NULL) &&
         succeeded(bmx_pwl_lines(table, target->scale_in, target->scale_out, result.lines), NULL) &&
         report(&result, &settings);
    bmx_pwl_free(table);
    return ok;
}

const command pwl_command = {
    .name = "pwl",
    .summary = "design a fixed-point table of line segments",
    .operands = "FUNCTION",
    .n_operands = 1,
    .description =
        "Designs a piecewise-linear table from int32 to int16, in Intel GNA's format, and prints\n"
        "it with its greatest error over every input in the domain. FUNCTION is sigmoid, tanh,\n"
        "relu, leaky_relu, identity, clip, exp, log or softplus.\n",
    .examples = "  bellmix pwl sigmoid --max-error 0.002\n"
                "  bellmix pwl tanh --scale-in 2^16 --segments 16 -o tanh.h\n"
                "  bellmix pwl log --domain 0.01..100 -o error.svg\n",
    .run = run,
};
