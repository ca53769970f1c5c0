#include "output/kaldi.h"

#include <stdint.h>
#include <stdio.h>

#include "output/csv.h"
#include "support/message.h"

bool put_kaldi_key(const char *key, bool binary)
{
    const char *end = key;
    while ((unsigned char)*end > ' ' && *end != 0x7f)
        end++;
    if (*end || end == key)
        return fail("\"%s\" cannot be a Kaldi key, which is one word", key);
    put_raw(key, (size_t)(end - key));
    fwrite(" \0B", 1, binary ? 3 : 1, stdout);
    return true;
}

bool put_kaldi_integer(size_t value)
{
    if (value > INT32_MAX)
        return fail("Kaldi's format cannot hold a count of %zu", value);
    putchar_unlocked(sizeof(int32_t));
    fwrite_unlocked(&(int32_t){(int32_t)value}, sizeof(int32_t), 1, stdout);
    return true;
}
