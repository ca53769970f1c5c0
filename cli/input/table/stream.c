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
    FILE *file;
    bool is_named_file, is_gzip, in_member;
    size_t size, n_read; /* on disk; the first is 0 if unknown */
    z_stream gzip;       /* its input is `buffer`, compressed or not */
    unsigned char buffer[BUFFER_SIZE];
    char head[256]; /* the first bytes, read ahead */
    size_t head_size, head_given;
};

static bool refill(stream *source)
{
    if (source->gzip.avail_in == 0) {
        source->gzip.next_in = source->buffer;
        source->gzip.avail_in = (unsigned)fread(source->buffer, 1, BUFFER_SIZE, source->file);
        source->n_read += source->gzip.avail_in;
    }
    return (!ferror(source->file) && !interrupted()) ||
           fail("%s: %s", source->name, strerror(errno));
}

/* Not gzread(), which ignores whatever follows a member and is not another. */
static bool inflate_some(stream *source)
{
    z_stream *z = &source->gzip;
    if (!source->in_member && *z->next_in != 0x1f)
        return fail("%s: other bytes follow the gzip data, which may be corrupt", source->name);
    const int status = inflate(z, Z_NO_FLUSH);
    source->in_member = status != Z_STREAM_END;
    return status == Z_OK || (status == Z_STREAM_END && inflateReset(z) == Z_OK) ||
           fail("%s: %s", source->name,
                status == Z_BUF_ERROR   ? "the gzip data are cut short"
                : status == Z_MEM_ERROR ? "out of memory"
                                        : "the gzip data are corrupt");
}

static ptrdiff_t read_file(stream *source, void *buffer, size_t size)
{
    z_stream *z = &source->gzip;
    z->next_out = buffer;
    z->avail_out = size < MAX_READ ? (unsigned)size : MAX_READ;
    while (z->avail_out > 0) {
        if (!refill(source))
            return -1;
        if (z->avail_in == 0 && !source->in_member)
            break;
        if (source->is_gzip && !inflate_some(source))
            return -1;
        const unsigned n = source->is_gzip              ? 0
                           : z->avail_in < z->avail_out ? z->avail_in
                                                        : z->avail_out;
        z->next_out = mempcpy(z->next_out, z->next_in, n);
        z->next_in += n;
        z->avail_in -= n;
        z->avail_out -= n;
    }
    return z->next_out - (unsigned char *)buffer;
}

stream *stream_open(const char *path)
{
    const bool is_stdin = strcmp(path, "-") == 0;
    FILE *file = is_stdin ? stdin : fopen(path, "rb");
    if (!file) {
        print_message("error", "cannot open %s: %s", path, strerror(errno));
        return NULL;
    }
    const file_facts facts = facts_of_descriptor(fileno(file));
    stream *source = allocate(1, sizeof *source);
    source->name = is_stdin ? "standard input" : path;
    source->file = file;
    source->is_named_file = facts.is_ordinary && !is_stdin;
    source->size = facts.is_ordinary ? facts.size : 0;
    const bool ok = refill(source);
    source->is_gzip = memcmp(source->buffer, "\x1f\x8b", 2) == 0;
    if (source->is_gzip && inflateInit2(&source->gzip, 16 + MAX_WBITS) != Z_OK)
        allocated(NULL);
    const ptrdiff_t got = ok ? read_file(source, source->head, sizeof source->head) : -1;
    source->head_size = (size_t)got;
    if (got < 0)
        stream_close(source);
    return got < 0 ? NULL : source;
}

void stream_close(stream *source)
{
    if (source->is_gzip)
        inflateEnd(&source->gzip);
    if (source->file != stdin)
        fclose(source->file);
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
    return source->is_named_file && !source->is_gzip;
}

double stream_fraction(const stream *source)
{
    return source->size > 0 ? (double)source->n_read / (double)source->size : -1;
}

ptrdiff_t stream_read_at(void *buffer, size_t size, uint64_t offset, void *context)
{
    const stream *source = context;
    const ptrdiff_t got = read_at_offset(fileno(source->file), buffer, size, offset);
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
