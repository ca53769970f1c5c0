#include "input/stand_ins.h"

#include <string.h>

#include "input/number.h"
#include "support/memory.h"

stand_ins stand_ins_from(const char *list)
{
    if (!list)
        return (stand_ins){0};
    const size_t most = strlen(list) + 1;
    stand_ins set = {.words = allocate(most + 1, sizeof *set.words),
                     .numbers = allocate(most, sizeof *set.numbers)};
    for (size_t at = 0, size; at < most; at += size + 1) {
        size = strcspn(list + at, ",");
        const text_span item = trimmed((text_span){list + at, size});
        set.words[set.n_words++] = format_text("%.*s", (int)item.size, item.text);
        set.n_numbers += read_cell(item, '.', &set.numbers[set.n_numbers]) == READ_NUMBER;
    }
    return set;
}

void stand_ins_free(stand_ins *set)
{
    free_texts(set->words, set->n_words);
    free(set->numbers);
}

bool is_stand_in(const stand_ins *set, text_span cell, char mark)
{
    double value;
    if (set->n_numbers > 0 && read_cell(cell, mark, &value) >= READ_NUMBER)
        for (size_t i = 0; i < set->n_numbers; i++)
            if (value == set->numbers[i])
                return true;
    return set->n_words > 0 && span_is_one_of(trimmed(cell), (const char *const *)set->words);
}
