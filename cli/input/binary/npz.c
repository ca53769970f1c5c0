#include "input/binary/npz.h"

#include <string.h>
#include <zip.h>

#include "support/memory.h"
#include "support/message.h"
#include "system/interrupt.h"

enum { READ_SIZE = 1 << 20 };

struct npz {
    const char *name;
    char *bytes; /* the whole archive, when it comes from where one cannot seek */
    zip_t *zip;
    zip_file_t *member;
};

static bool open_zip(npz *archive, stream *source, size_t limit)
{
    const bool seekable = stream_is_plain_file(source);
    size_t size = 0, capacity = 0;
    for (ptrdiff_t got = !seekable; got != 0; size += (size_t)got) {
        if (size > limit)
            return fail("%s: an archive from a pipe or gzip is held whole, and this one passes the "
                        "limit of %zu MiB; unpack it, or raise --memory",
                        archive->name, limit >> 20);
        archive->bytes = grow(archive->bytes, &capacity, size + READ_SIZE, 1);
        got = stream_read(archive->bytes + size, READ_SIZE, source);
        if (got < 0)
            return false;
    }
    zip_error_t error;
    zip_error_init(&error);
    zip_source_t *bytes = seekable ? zip_source_file_create(archive->name, 0, -1, &error)
                                   : zip_source_buffer_create(archive->bytes, size, 0, &error);
    archive->zip = bytes ? zip_open_from_source(bytes, ZIP_RDONLY, &error) : NULL;
    if (!archive->zip) {
        zip_source_free(bytes);
        print_message("error", "%s: the archive is cut short or corrupt (%s)", archive->name,
                      zip_error_strerror(&error));
    }
    zip_error_fini(&error);
    return archive->zip != NULL;
}

static bool open_member(npz *archive, const char *wanted)
{
    name_list arrays = {0};
    zip_int64_t chosen = -1;
    for (zip_int64_t i = 0; i < zip_get_num_entries(archive->zip, 0); i++) {
        const char *entry = zip_get_name(archive->zip, (zip_uint64_t)i, 0);
        const char *ending = entry ? strrchr(entry, '.') : NULL;
        if (!ending || strcmp(ending, ".npy") != 0)
            continue;
        char *name = format_text("%.*s", (int)(ending - entry), entry);
        if (!wanted || strcmp(wanted, name) == 0 || strcmp(wanted, entry) == 0)
            chosen = i;
        name_list_add(&arrays, name);
        free(name);
    }
    if (arrays.count == 0)
        return fail("%s is a zip archive with no NumPy arrays; unpack it or, if it is a "
                    "spreadsheet, save it as CSV",
                    archive->name);
    if (chosen < 0)
        return fail("%s has no array \"%s\"; it has %s", archive->name, wanted, arrays.text);
    if (!wanted && arrays.count > 1)
        return fail("%s has several arrays (%s); pick one with --array", archive->name,
                    arrays.text);
    archive->member = zip_fopen_index(archive->zip, (zip_uint64_t)chosen, 0);
    return archive->member || fail("%s: %s", archive->name, zip_strerror(archive->zip));
}

npz *npz_open(stream *source, const char *array, size_t limit)
{
    npz *archive = allocate(1, sizeof *archive);
    archive->name = stream_name(source);
    if (open_zip(archive, source, limit) && open_member(archive, array))
        return archive;
    npz_close(archive);
    return NULL;
}

void npz_close(npz *archive)
{
    if (!archive)
        return;
    if (archive->member)
        zip_fclose(archive->member);
    if (archive->zip)
        zip_discard(archive->zip);
    free(archive->bytes);
    free(archive);
}

ptrdiff_t npz_read(void *buffer, size_t size, void *context)
{
    const npz *archive = context;
    const zip_int64_t got =
        interrupted() ? -1 : zip_fread(archive->member, buffer, size < MAX_READ ? size : MAX_READ);
    if (got < 0)
        print_message("error", "%s: the archive is corrupt (%s)", archive->name,
                      zip_file_strerror(archive->member));
    return got;
}
