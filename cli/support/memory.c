#include "support/memory.h"

#include <stdarg.h>
#include <stdio.h>

#include "support/message.h"

void *allocated(void *memory)
{
    if (!memory) {
        print_message("error", "out of memory");
        exit(EXIT_FAILURE);
    }
    return memory;
}

void *allocate(size_t count, size_t size)
{
    return allocated(calloc(count ? count : 1, size ? size : 1));
}

void *grow(void *array, size_t *capacity, size_t count, size_t size)
{
    if (array && count <= *capacity)
        return array;
    *capacity = count + *capacity / 2 + 1;
    return allocated(reallocarray(array, *capacity, size ? size : 1));
}

char *format_text(const char *format, ...)
{
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    const int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    return allocated(size < 0 ? NULL : text);
}

void free_texts(char **texts, size_t count)
{
    for (size_t i = 0; texts && i < count; i++)
        free(texts[i]);
    free(texts);
}
