#include "input/table/stream.h"

#include <errno.h>
#include <string.h>
#include <zlib.h>

#include "support/memory.h"
#include "support/message.h"
#include "system/files.h"
#include "system/interrupt.h"

enum { BUFFER_SIZE = 1 << 16 };

struct stream {
    const char *name;
    gzFile file;
    int descriptor;
    bool is_named_file;
    size_t size;    /* on disk, or 0 */
    char head[256]; /* the first bytes, read ahead */
    size_t head_size, head_given;
};

static ptrdiff_t read_file(stream *source, void *buffer, size_t size)
{
    const int got = gzread(source->file, buffer, size < MAX_READ ? (unsigned)size : MAX_READ);
    int error = Z_OK;
    gzerror(source->file, &error);
    if (error == Z_OK && !interrupted())
        return got;
    print_message("error", "%s: %s", source->name,
                  error == Z_ERRNO       ? strerror(errno)
                  : error == Z_BUF_ERROR ? "the gzip data are cut short"
                  : error == Z_MEM_ERROR ? "out of memory"
                                         : "the gzip data are corrupt");
    return -1;
}

stream *stream_open(const char *path)
{
    const bool is_stdin = strcmp(path, "-") == 0;
    const char *name = is_stdin ? "standard input" : path;
    const int descriptor = open_to_read(is_stdin ? NULL : path);
    if (descriptor < 0) {
        print_message("error", "cannot open %s: %s", name, strerror(errno));
        return NULL;
    }
    const file_facts facts = facts_of_descriptor(descriptor);
    stream *source = allocate(1, sizeof *source);
    *source = (stream){name, allocated(gzdopen(descriptor, "rb")), descriptor,
                       facts.is_ordinary && !is_stdin, .size = facts.is_ordinary ? facts.size : 0};
    gzbuffer(source->file, BUFFER_SIZE);
    const ptrdiff_t got = read_file(source, source->head, sizeof source->head);
    if (got < 0) {
        stream_close(source);
        return NULL;
    }
    source->head_size = (size_t)got;
    return source;
}

void stream_close(stream *source)
{
    if (source)
        gzclose(source->file);
    free(source);
}

const char *stream_name(const stream *source)
{
    return source->name;
}

text_span stream_head(const stream *source)
{
    return (text_span){source->head, source->head_size};
}

bool stream_starts_with(const stream *source, const char *signature)
{
    const size_t size = strlen(signature);
    return size <= source->head_size && memcmp(source->head, signature, size) == 0;
}

bool stream_is_plain_file(const stream *source)
{
    return source->is_named_file && gzdirect(source->file);
}

double stream_fraction(const stream *source)
{
    return source->size > 0 ? (double)gzoffset(source->file) / (double)source->size : -1;
}

ptrdiff_t stream_read_at(void *buffer, size_t size, uint64_t offset, void *context)
{
    const stream *source = context;
    const ptrdiff_t got = read_at_offset(source->descriptor, buffer, size, offset);
    if (got < 0)
        print_message("error", "%s: %s", source->name, strerror(errno));
    return got;
}

ptrdiff_t stream_read(void *buffer, size_t size, void *context)
{
    stream *source = context;
    const size_t waiting = source->head_size - source->head_given;
    if (waiting == 0)
        return read_file(source, buffer, size);
    size = size < waiting ? size : waiting;
    memcpy(buffer, source->head + source->head_given, size);
    source->head_given += size;
    return (ptrdiff_t)size;
}
