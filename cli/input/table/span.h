/* A piece of text that lies in someone else's buffer. It may hold any byte. */
#ifndef CLI_SPAN_H
#define CLI_SPAN_H

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    const char *text;
    size_t size;
} text_span;

/* The arguments of "%.*s", cut to a length that suits a message. */
#define SPAN_FOR_MESSAGE(span) (int)((span).size < 60 ? (span).size : 60), (span).text

/* A list of words, which ends with null. */
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

text_span span_of(const char *text);

/* ASCII letters match in either case. */
bool span_is_one_of(text_span span, const char *const *words);

/* Each removes one of the words from that end of the span, if one is there. */
bool strip_prefix(text_span *span, const char *const *words);
bool strip_suffix(text_span *span, const char *const *words);

/* Without spaces of any kind at its ends. */
text_span trimmed(text_span span);

/* Reads "3", "2..5", "2-5", "3.." or "..5". An open end is 1 or SIZE_MAX. */
bool parse_range(text_span span, size_t *first, size_t *last);

bool is_utf8(text_span span);
#define NOT_UTF8 "is not UTF-8; name its encoding, such as --encoding windows-1252"

#endif
