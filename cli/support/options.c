#include "support/options.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bellmix/fit.h"
#include "output/csv.h"
#include "support/forms.h"
#include "support/message.h"

enum { MAX_OPTIONS = 64, FIRST_CODE = 256, HELP_COLUMN = 26 };

void usage_error(const command *self, const char *format, ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    print_message("error", "%s; see 'bellmix %s --help'", text, self->name);
    exit(EXIT_USAGE);
}

static void print_option(const option_spec *option)
{
    int used = option->letter ? printf("  -%c, ", option->letter) : printf("  ");
    used += printf("--%s%s%s", option->name, option->value ? " " : "",
                   option->value ? option->value : "");
    if (used > HELP_COLUMN - 2) {
        putchar('\n');
        used = 0;
    }
    printf("%*s%s\n", HELP_COLUMN - used, "", option->help);
}

static bool is_hidden(const option_group *groups, const option_spec *option)
{
    for (; groups->title; groups++)
        for (const option_spec *first = groups->options; first->name; first++)
            if (strcmp(first->name, option->name) == 0)
                return first != option;
    return false;
}

static _Noreturn void help(const command *self, const option_group *groups)
{
    printf("Usage: bellmix %s %s%s\n\n%s", self->name, self->operands,
           groups->title ? " [options]" : "", self->description);
    for (const option_group *group = groups; group->title; group++) {
        printf("\n%s:\n", group->title);
        for (const option_spec *option = group->options; option->name; option++)
            if (option->kind != OPTION_REFUSED && !is_hidden(groups, option))
                print_option(option);
    }
    printf("\nExamples:\n%s", self->examples);
    exit(exit_status(true));
}

/* The place of the `size` bytes of `word` in a list such as "a|b|c", or -1. */
static int place_in(const char *list, const char *word, size_t size)
{
    for (int place = 0; *list; place++) {
        const size_t length = strcspn(list, "|,");
        if (length == size && strncasecmp(list, word, size) == 0)
            return place;
        list += length + (list[length] != '\0');
    }
    return -1;
}

static bool parse_choices(const char *list, const char *text, unsigned *bits)
{
    for (;; text++) {
        text += strspn(text, " ");
        const size_t size = strcspn(text, ",");
        const int place = place_in(list, text, size);
        if (place < 0)
            return false;
        *bits |= 1U << place;
        text += size;
        if (!*text)
            return true;
    }
}

static bool parse_real(const char *text, double *value)
{
    char *end = NULL;
    *value = strtod(text, &end);
    return end > text && !*end && isfinite(*value) && *value >= 0;
}

static bool parse_size(const char *text, size_t *size)
{
    static const char units[] = "KMGT";
    char *end = NULL;
    double value = strtod(text, &end);
    end += strspn(end, " ");
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    if (unit) {
        value = ldexp(value, 10 * (int)(unit - units + 1));
        end += strcasecmp(end + 1, "iB") == 0 ? 2 : 1;
    }
    const bool sound = value >= 1 && value < 0x1p63 && (!*end || strcasecmp(end, "B") == 0);
    *size = sound ? (size_t)value : 0;
    return sound;
}

/* Stores the value. If it will not do, returns what would. */
static const char *store(const option_spec *option, const char *text, void *target)
{
    char *end = NULL;
    errno = 0;
    switch (option->kind) {
    case OPTION_FLAG:
        *(bool *)target = true;
        return NULL;
    case OPTION_TEXT:
    case OPTION_LIST:
        *(const char **)target = text;
        return *text ? NULL : option->value;
    case OPTION_MAX_ITER:
    case OPTION_WHOLE:
    case OPTION_POSITIVE:
        *(size_t *)target = BMX_MAX_ITER_AUTO;
        if (option->kind == OPTION_MAX_ITER && strcasecmp(text, "auto") == 0)
            return NULL;
        *(size_t *)target = strtoull(text, &end, 10);
        if (!isdigit((unsigned char)*text) || *end || errno)
            return "a whole number";
        return option->kind != OPTION_POSITIVE || *(size_t *)target > 0 ? NULL : "at least 1";
    case OPTION_SIZE:
        return parse_size(text, target) ? NULL : "a size such as 500M or 8G";
    case OPTION_REAL:
        return parse_real(text, target) ? NULL : "a number that is not negative";
    case OPTION_REG_COVAR:
    case OPTION_TOL:
        *(double *)target = option->kind == OPTION_TOL ? BMX_TOL_AUTO : BMX_REG_AUTO;
        return strcasecmp(text, "auto") == 0 || parse_real(text, target)
                   ? NULL
                   : "auto or a number that is not negative";
    case OPTION_DF:
        *(double *)target = BMX_DF_AUTO;
        return strcasecmp(text, "auto") == 0 || (parse_real(text, target) && *(double *)target > 0)
                   ? NULL
                   : "auto or more than 0";
    case OPTION_CHOICE:
        *(int *)target = place_in(option->value, text, strlen(text));
        return *(int *)target >= 0 ? NULL : option->value;
    case OPTION_FORM:
        return bmx_form_named(text, target) == BMX_OK ? NULL : form_names("one of ");
    case OPTION_FORMS:
        return parse_forms(text, target) ? NULL : form_names("all, or some of ");
    default:
        return parse_choices(option->value, text, target) ? NULL : option->value;
    }
}

/* The groups as getopt_long wants them. */
typedef struct {
    struct option words[MAX_OPTIONS + 2];
    char letters[2 * MAX_OPTIONS + 3];
    const option_spec *specs[MAX_OPTIONS];
    void *targets[MAX_OPTIONS];
    bool given[MAX_OPTIONS];
    int count;
} option_table;

static void add_option(option_table *table, const option_spec *option, void *values)
{
    if (table->count == MAX_OPTIONS) /* whatever the arguments, so any test shows it */
        abort();
    const int i = table->count++;
    const bool flag = option->kind == OPTION_FLAG;
    table->words[i] = (struct option){option->name, flag ? no_argument : required_argument, NULL,
                                      option->letter ? option->letter : FIRST_CODE + i};
    table->specs[i] = option;
    table->targets[i] = (char *)values + option->offset;
    if (option->letter)
        sprintf(strchr(table->letters, '\0'), "%c%s", option->letter, flag ? "" : ":");
}

char **parse_arguments(const command *self, const option_group *groups, int argc, char **argv)
{
    option_table table = {.letters = ":h"};
    for (const option_group *group = groups; group->title; group++)
        for (const option_spec *option = group->options; option->name; option++)
            if (!is_hidden(groups, option))
                add_option(&table, option, group->values);
    table.words[table.count] = (struct option){"help", no_argument, NULL, 'h'};

    for (int code; (code = getopt_long(argc, argv, table.letters, table.words, NULL)) != -1;) {
        if (code == 'h')
            help(self, groups);
        if (code == ':')
            usage_error(self, "%s needs a value", argv[optind - 1]);
        if (code == '?' && optopt > 0 && optopt < FIRST_CODE)
            usage_error(self, "unknown option -%c", optopt);
        if (code == '?')
            usage_error(self, "unknown option %s", argv[optind - 1]);
        for (int i = 0; i < table.count; i++) {
            const option_spec *option = table.specs[i];
            if (table.words[i].val != code)
                continue;
            if (option->kind == OPTION_REFUSED)
                usage_error(self, "%s takes no --%s: %s", self->name, option->name, option->help);
            if (option->kind == OPTION_LIST && table.given[i])
                note("only the last --%s counts; for several items, put commas between them",
                     option->name);
            table.given[i] = true;
            const char *wanted = store(option, optarg, table.targets[i]);
            if (wanted)
                usage_error(self, "--%s must be %s%s, not \"%s\"", option->name,
                            option->kind == OPTION_CHOICES ? "some of " : "", wanted, optarg);
        }
    }
    const size_t n_operands = (size_t)(argc - optind);
    if (n_operands < self->n_operands)
        usage_error(self, "%s needs %s", self->name, self->operands);
    if (n_operands > self->n_operands && !self->more_operands)
        usage_error(self, "\"%s\" is one argument too many", argv[optind + self->n_operands]);
    return argv + optind;
}
