/* What the fuzz targets share. One program holds them all, and BELLMIX_FUZZ_TARGET picks one. */
#ifndef FUZZ_H
#define FUZZ_H

#include <stdio.h>

#include "bellmix/reader.h"

typedef struct {
    const uint8_t *bytes;
    size_t size;
} sample;

#define REQUIRE(condition) ((condition) ? (void)0 : broken(#condition, __FILE__, __LINE__))
_Noreturn void broken(const char *condition, const char *file, int line);

/* Whether a call succeeded. It may fail only by blaming the input, and with a message. */
bool accepted(bmx_status status);

/* The path of a file in a folder that this process made. It lasts until the next call. */
const char *path_in_folder(const char *name);
const char *write_in_folder(const char *name, sample content);

/* A copy that ends with a NUL, for the caller to free; and a view of a string. */
char *text_of(sample content);
sample sample_of(const char *text);

/* The number of errors that the command's code has printed since the last call. */
size_t take_error_count(void);

/* A file in memory, which hands out at most `step` bytes at a time. */
typedef struct {
    sample content;
    size_t step, at;
} trickle;

ptrdiff_t read_trickle(void *buffer, size_t size, void *context);

/* Carries a checksum on over the rows, and so touches each of their bytes. */
uint32_t add_rows(uint32_t checksum, const bmx_rows *rows);

/* What the build puts in place of main(), exit(), fopen() and bmx_replace_file(). */
int command_main(int argc, char **argv);
_Noreturn void leave_command(int status);
FILE *open_in_folder(const char *name, const char *mode);
bmx_status replace_quickly(const char *path, const void *bytes, size_t size);

void fuzz_model(sample input);
void fuzz_bmx(sample input);
void fuzz_stats(sample input);
void fuzz_checkpoint(sample input);
void fuzz_pwl(sample input);
void fuzz_npy(sample input);
void fuzz_vecs(sample input);
void fuzz_ark(sample input);
void fuzz_scp(sample input);
void fuzz_table(sample input);
void fuzz_text(sample input);
void fuzz_number(sample input);
void fuzz_options(sample input);

#endif
