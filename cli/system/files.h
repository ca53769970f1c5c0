/* Files, beyond what standard C can do. A call that fails sets errno, and prints nothing. */
#ifndef CLI_FILES_H
#define CLI_FILES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

/* All zero for a file that is not there. */
typedef struct {
    bool exists;
    bool is_ordinary; /* not a folder, pipe or device */
    bool is_folder;
    uint64_t disk, number;
    size_t size;
    uint64_t changed; /* in nanoseconds */
} file_facts;

file_facts facts_of_path(const char *path);
file_facts facts_of_descriptor(int descriptor);

bool is_same_file(file_facts a, file_facts b);
bool may_read(const char *path);

/* Whether bmx_replace_file() could replace an ordinary file. */
bool may_replace(const char *path);

/* Such as /dev/stdout or /dev/fd/3. */
bool names_a_descriptor(const char *path);

/* Makes sure that the file exists, with the owner and mode of `like` unless that is null. */
bool create_empty(const char *path, const char *like);

/* The file that any links lead to. */
void remove_if_empty(const char *path);

bool create_folder(const char *path);
void remove_empty_folder(const char *path); /* leaves one that is not */

/* A new descriptor, or -1. */
int open_to_read(const char *path);
void close_descriptor(int descriptor);

/* The number of bytes read, or -1. */
ptrdiff_t read_at_offset(int descriptor, void *buffer, size_t size, uint64_t offset);

/* Where large temporary files belong. */
const char *temporary_folder(void);

/* A file there that has no name, and so is gone however the process ends. Null on failure. */
FILE *open_temporary(void);

/* Starts as all zero. */
typedef struct {
    void *memory;
    size_t size;
} mapping;

/* Returns these bytes of the file once they have been read, or null. */
const void *map_file(int descriptor, size_t offset, size_t size, mapping *made);
void unmap_file(mapping *made);

#endif
