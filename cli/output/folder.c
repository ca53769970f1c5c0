#include "output/folder.h"

#include <errno.h>
#include <string.h>

#include "bellmix/model_file.h"
#include "input/table/span.h"
#include "support/memory.h"
#include "support/message.h"
#include "system/files.h"
#include "system/interrupt.h"

bool check_folder(const char *folder)
{
    const file_facts facts = facts_of_path(folder);
    text_span name = span_of(folder);
    const bool suits_a_file = bmx_model_format_for(folder) != BMX_MODEL_BMX ||
                              strip_suffix(&name, WORDS(".bmx", ".csv")) || name.size == 0 ||
                              strcmp(folder, "-") == 0;
    return facts.is_folder || (!facts.exists && !suits_a_file) ||
           fail("with --by, -o names a folder for the groups' models, but \"%s\" is %s", folder,
                facts.exists ? "a file" : "no name for one");
}

char *path_for_group(const char *folder, const char *name)
{
    const size_t size = strlen(name);
    OWNED char *escaped = allocate(size + 1, 3);
    for (size_t at = 0, printable = 0, out = 0; at < size; at++) {
        printable = printable > at ? printable : at + printable_size(name + at, size - at);
        if (at == printable || strchr("%/\\:*?\"<>|", name[at]) || (at == 0 && strchr(".-", *name)))
            out += (size_t)sprintf(escaped + out, "%%%02X", (unsigned char)name[at]);
        else
            escaped[out++] = name[at];
    }
    const bool has_slash = folder[strlen(folder) - 1] == '/';
    return format_text("%s%s%s.bmx", folder, has_slash ? "" : "/", escaped);
}

bool prepare_folder(const char *folder, char *const *paths, size_t count, file_plan plan)
{
    if (!facts_of_path(folder).is_folder && !create_folder(folder))
        return fail("cannot make the folder %s: %s", folder, strerror(errno));
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        plan.model = paths[i];
        ok = !interrupted() && check_plan(&plan);
    }
    return ok;
}
