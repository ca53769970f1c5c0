/* The bellmix command: picks a subcommand and runs it. */
#include <jansson.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "commands/commands.h"
#include "output/csv.h"
#include "support/memory.h"
#include "support/message.h"
#include "support/progress.h"
#include "system/interrupt.h"

static const command *const commands[] = {
    &fit_command,       &select_command,    &lrt_command,
    &bootstrap_command, &score_command,     &predict_command,
    &sample_command,    &impute_command,    &regress_command,
    &marginal_command,  &condition_command, &show_command,
    &summary_command,   &plot_command,      &convert_command,
    &adapt_command,     &fisher_command,    &gselect_command,
    &pwl_command,       &devices_command,   NULL,
};

static void print_help(FILE *file)
{
    fputs("Usage: bellmix COMMAND [arguments]\n\n"
          "Fits and evaluates Gaussian mixtures.\n\nCommands:\n",
          file);
    for (const command *const *c = commands; *c; c++)
        fprintf(file, "  %-10s%s\n", (*c)->name, (*c)->summary);
    fputs(
        "\nExamples:\n"
        "  bellmix select faithful.csv -o faithful.bmx\n"
        "  bellmix fit faithful.csv -k 2 -o faithful.bmx\n"
        "  bellmix predict faithful.bmx faithful.csv --proba\n\n"
        "'bellmix COMMAND --help' explains a command, and 'bellmix --version' gives the version.\n",
        file);
}

static void *json_memory(size_t size)
{
    return allocate(size, 1);
}

static int finish(bool ok)
{
    progress_clear();
    const int status = exit_status(ok);
    exit_if_interrupted();
    return status;
}

int main(int argc, char **argv)
{
    setlocale(LC_CTYPE, "C.UTF-8"); /* text is UTF-8, whatever the user's locale */
    json_set_alloc_funcs(json_memory, free);
    catch_signals();
    if (argc < 2) {
        print_help(stderr);
        return EXIT_USAGE;
    }
    if (strcmp(argv[1], "help") == 0 && argc > 2) {
        argv[1] = argv[2];
        argv[2] = "--help";
    }
    const char *name = argv[1];
    for (const command *const *c = commands; *c; c++)
        if (strcmp(name, (*c)->name) == 0)
            return finish((*c)->run(*c, argc - 1, argv + 1));

    if (strcmp(name, "--version") == 0) {
        printf("bellmix %s\n", bmx_version());
    } else if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 ||
               strcmp(name, "help") == 0) {
        print_help(stdout);
    } else {
        print_message("error", "there is no command \"%s\"; see 'bellmix --help'", name);
        return EXIT_USAGE;
    }
    return finish(true);
}
