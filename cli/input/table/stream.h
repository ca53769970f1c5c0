/* The bytes of a file or of standard input, with any gzip compression undone. */
#ifndef CLI_STREAM_H
#define CLI_STREAM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "input/table/span.h"

/* The most that one read gives, so that a limit on memory is noticed soon after it is passed. */
enum { MAX_READ = 1 << 22 };

typedef struct stream stream;

/* "-" is standard input. Null on failure. */
stream *stream_open(const char *path);
void stream_close(stream *source);

/* What to call it in a message. */
const char *stream_name(const stream *source);

/* Its first bytes, up to 256. */
text_span stream_head(const stream *source);

/* Whether those start with these. */
bool stream_starts_with(const stream *source, const char *signature);

/* Whether its bytes are those of an ordinary file of its name. */
bool stream_is_plain_file(const stream *source);

/* The fraction of it that has been read, or -1 if its size is unknown. */
double stream_fraction(const stream *source);

/* A bmx_read_fn, whose context is the stream. It reports its own failures. */
ptrdiff_t stream_read(void *buffer, size_t size, void *context);

/* Likewise a bmx_read_at_fn, for a plain file. */
ptrdiff_t stream_read_at(void *buffer, size_t size, uint64_t offset, void *context);

#endif
