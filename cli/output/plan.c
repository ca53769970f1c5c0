#include "output/plan.h"

#include <errno.h>
#include <string.h>

#include "bellmix/model_file.h"
#include "input/binary/archive.h"
#include "support/memory.h"
#include "support/message.h"
#include "system/files.h"

enum { STANDARD, MODEL, CHECKPOINT, PICTURE, TABLE, N_OUTPUTS };

static const char *const titles[] = {"standard output", "the model", "the checkpoint",
                                     "the picture", "the table"};
static file_facts outputs[N_OUTPUTS];
static bool output_taken;

bool saves_to_output(void)
{
    return output_taken;
}

static bool holds_model(const char *path)
{
    bmx_model *model = NULL;
    const bool holds = bmx_model_load(path, &model) == BMX_OK;
    bmx_model_free(model);
    return holds;
}

static bool holds_picture(const char *path)
{
    char head[512];
    FILE *file = fopen(path, "rb");
    const size_t size = file ? fread(head, 1, sizeof head, file) : 0;
    if (file)
        fclose(file);
    return memmem(head, size, "<svg", 4);
}

char *path_for_unfinished(const char *path, const char *source)
{
    char *name = format_text("%s", path);
    if (!facts_of_path(path).is_ordinary || names_a_descriptor(path))
        return name;
    file_facts facts;
    do {
        char *longer = format_text("%s.partial", name);
        free(name);
        name = longer;
        facts = facts_of_path(name);
    } while (facts.exists && (!facts.is_ordinary || !may_replace(name) || !holds_model(name) ||
                              (source && is_same_file(facts, facts_of_path(source)))));
    create_empty(name, path);
    return name;
}

static bool check_name(int role, const char *path)
{
    const char *dot = strrchr(path, '.');
    const text_span ending = span_of(dot ? dot : "");
    if (role == PICTURE &&
        span_is_one_of(ending, WORDS(".png", ".jpg", ".jpeg", ".gif", ".pdf", ".eps", ".bmx")))
        return fail("pictures are SVG, so name the file .svg, not %s", dot);
    return (strcmp(path, "-") != 0 && !span_is_one_of(ending, WORDS(".csv"))) ||
           fail("cannot save %s as %s; to keep what is printed, redirect it with >", titles[role],
                path);
}

/* A file that is not there is made for the moment, so that any other name for it is found out. */
static bool add_output(int role, const char *path, bool *created)
{
    const file_facts before = facts_of_path(path);
    if (before.is_folder ||
        (role == CHECKPOINT && before.exists && (!before.is_ordinary || names_a_descriptor(path))))
        return fail("cannot save %s as %s, which is not an ordinary file", titles[role], path);
    if (!before.exists && !(*created = create_empty(path, NULL)))
        return fail("cannot save %s as %s: %s", titles[role], path, strerror(errno));
    outputs[role] = facts_of_path(path);
    for (int other = STANDARD; other < role; other++) {
        if (!is_same_file(outputs[role], outputs[other]))
            continue;
        if (other == STANDARD && (names_a_descriptor(path) || !before.is_ordinary))
            output_taken = true;
        else
            return fail("%s and %s must be different files, but both are %s", titles[other],
                        titles[role], path);
    }
    return true;
}

static bool check_contents(int role, const char *path, bool force)
{
    if (!outputs[role].is_ordinary || names_a_descriptor(path))
        return true;
    if (!may_replace(path))
        return fail("cannot save %s as %s: %s", titles[role], path, strerror(errno));
    const bool same_kind =
        force || outputs[role].size == 0 ||
        (role == MODEL ? holds_model(path) : role != PICTURE || holds_picture(path));
    return same_kind || fail("saving %s as %s would replace a file of another kind; give --force "
                             "if that is meant",
                             titles[role], path);
}

static bool check_input(file_facts facts, const char *name)
{
    for (int role = STANDARD; role < N_OUTPUTS; role++)
        if (facts.is_ordinary && is_same_file(facts, outputs[role]))
            return fail("%s would overwrite the data: %s is an input too", titles[role], name);
    return true;
}

bool check_not_output(const char *path)
{
    return check_input(facts_of_path(path), path);
}

/* A model is read whole before its successor is saved, so it may be updated in place. */
static bool check_source(const file_plan *plan)
{
    if (!is_same_file(facts_of_path(plan->source), outputs[MODEL]) ||
        names_a_descriptor(plan->model))
        return check_not_output(plan->source);
    return plan->force || fail("saving the model as %s would overwrite the one that is read; give "
                               "--force if that is meant",
                               plan->model);
}

static bool check_data(const char *operand, int format, bool is_first)
{
    const char *path = without_specifier(operand, &format);
    if (strcmp(path, "-") == 0)
        return check_input(facts_of_descriptor(fileno(stdin)), "standard input");
    if (!may_read(path)) /* the first is about to be opened, with a better message */
        return is_first || fail("cannot open %s: %s", path, strerror(errno));
    bool at_risk = false;
    for (int role = STANDARD; role < N_OUTPUTS; role++)
        at_risk |= outputs[role].is_ordinary && outputs[role].size > 0;
    const bool lists =
        (format ? format : format_by_name(path)) == FORMAT_SCP && facts_of_path(path).is_ordinary;
    return check_not_output(path) && (!at_risk || !lists || check_listed_files(path));
}

bool check_plan(const file_plan *plan)
{
    const char *const paths[N_OUTPUTS] = {NULL, plan->model, plan->checkpoint, plan->picture,
                                          plan->table};
    bool created[N_OUTPUTS] = {0}, ok = true;
    const char *second = plan->checkpoint ? plan->checkpoint : plan->picture;
    if (plan->model && second && strcmp(plan->model, second) == 0) {
        print_message("error", "the outputs must be different files, but both are %s", second);
        exit(EXIT_USAGE);
    }
    memset(outputs, 0, sizeof outputs);
    outputs[STANDARD] = facts_of_descriptor(fileno(stdout));
    for (int role = MODEL; ok && role < N_OUTPUTS; role++)
        ok = !paths[role] || add_output(role, paths[role], &created[role]);
    for (int role = MODEL; role < N_OUTPUTS; role++) {
        if (created[role]) {
            remove_if_empty(paths[role]);
            outputs[role] = (file_facts){0};
        }
    }
    ok = ok && (!plan->source || check_source(plan));
    for (char **path = plan->data; ok && path && *path; path++)
        ok = check_data(*path, plan->input->format, path == plan->data);
    for (int role = MODEL; ok && role < N_OUTPUTS; role++)
        ok = !paths[role] ||
             (check_name(role, paths[role]) && check_contents(role, paths[role], plan->force));
    return ok;
}
