/* Entries of a Kaldi archive, on standard output. */
#ifndef CLI_OUTPUT_KALDI_H
#define CLI_OUTPUT_KALDI_H

#include <stdbool.h>
#include <stddef.h>

/* Starts an entry. Refuses a key that Kaldi could not read back. */
bool put_kaldi_key(const char *key, bool binary);

/* In binary. Refuses a count past Kaldi's 32 bits. */
bool put_kaldi_integer(size_t value);

#endif
