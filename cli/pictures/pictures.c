#include "pictures/pictures.h"

#include <string.h>

#include "output/file.h"
#include "support/message.h"

bool check_picture(const char *path, const char *data_path)
{
    static const char *const others[] = {".png", ".jpg", ".jpeg", ".gif",
                                         ".pdf", ".eps", ".bmx",  NULL};
    const char *ending = strrchr(path, '.');
    for (const char *const *other = others; ending && *other; other++)
        if (strcasecmp(ending, *other) == 0)
            return fail("pictures are SVG, so name the file .svg, not %s", ending);
    return check_output("the picture", path, data_path);
}
