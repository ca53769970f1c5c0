#include "bellmix/archive.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "core/error.h"
#include "core/memory.h"
#include "core/modes.h"
#include "core/sized.h"
#include "formats/kaldi_array.h"
#include "formats/scp_entry.h"

enum { MAX_KEY = 1024, MAX_ENTRY = 4096 };

/* Segment times are rounded, so Kaldi clips a range that ends up to this many frames late. */
enum { MAX_OVERSHOOT = 3 };

struct bmx_archive {
    bmx_archive_format format;
    bmx_scanner table;
    FILE *own_file; /* what `table` reads, if it was opened here */
    char name[256];
    bool begun, failed;
    char key[MAX_KEY + 1]; /* empty until there is an entry */
    bool in_entry;         /* or else the key is that of the entry before */
    bmx_kaldi_array array;
    bmx_range rows, columns;

    /* The file that an scp entry names, which stays open for the next. */
    FILE *file;
    char path[MAX_ENTRY + 1];
    size_t offset; /* of `array` in it */
    bool in_file;
    bmx_scanner pointed;
};

const char *bmx_archive_specifier(const char *text, bmx_archive_format *format)
{
    /* The formats in the order of their enum, then the options that Kaldi's readers take. */
    static const char *const words[] = {"ark", "scp", "b",   "t", "o",  "no", "s",
                                        "ns",  "cs",  "ncs", "p", "np", "bg"};
    const size_t n_words = sizeof words / sizeof *words;
    size_t found = n_words;
    for (const char *at = text; at; at++) {
        at += strspn(at, " ");
        const size_t length = strcspn(at, ",: ");
        size_t w = 0;
        while (w < n_words && (strlen(words[w]) != length || memcmp(words[w], at, length) != 0))
            w++;
        if (w == n_words || (w <= BMX_ARCHIVE_SCP && found < n_words))
            return NULL;
        found = w <= BMX_ARCHIVE_SCP ? w : found;
        at += length + strspn(at + length, " ");
        if (*at == ':' && found < n_words) {
            if (format)
                *format = (bmx_archive_format)found;
            return at + 1;
        }
        if (*at != ',')
            break;
    }
    return NULL;
}

bmx_status bmx_archive_open(bmx_archive_format format, bmx_read_fn read, void *context,
                            bmx_archive **archive)
{
    if (!read || !archive)
        return bmx_fail(BMX_ERR_ARGUMENT, "read and archive must not be null");
    if ((unsigned)format > BMX_ARCHIVE_SCP)
        return bmx_fail(BMX_ERR_ARGUMENT, "%d is not a bmx_archive_format", (int)format);
    bmx_archive *made = bmx_alloc_zero(1, sizeof *made);
    if (!made)
        return bmx_fail_memory("an archive");
    made->format = format;
    made->table.read = read;
    made->table.context = context;
    made->table.line = 1;
    *archive = made;
    return BMX_OK;
}

bmx_status bmx_archive_open_file(bmx_archive_format format, const char *path, bmx_archive **archive)
{
    if (!path)
        return bmx_fail(BMX_ERR_ARGUMENT, "path must not be null");
    FILE *file = fopen(path, "rbe");
    if (!file)
        return bmx_fail(BMX_ERR_IO, "cannot read %s: %s", path, strerror(errno));
    const bmx_status status = bmx_archive_open(format, bmx_read_stdio, file, archive);
    if (status != BMX_OK) {
        fclose(file);
        return status;
    }
    (*archive)->own_file = file;
    snprintf((*archive)->name, sizeof(*archive)->name, "%s", path);
    return BMX_OK;
}

void bmx_archive_free(bmx_archive *archive)
{
    if (!archive)
        return;
    if (archive->file)
        fclose(archive->file);
    if (archive->own_file)
        fclose(archive->own_file);
    bmx_kaldi_release(&archive->array);
    free(archive);
}

/* Adds to the message of a failure where it happened. */
static bmx_status conclude(bmx_archive *a, bmx_status status)
{
    status = bmx_scan_outcome(&a->table, bmx_scan_outcome(&a->pointed, status));
    a->failed = status != BMX_OK;
    if (a->failed && a->in_file)
        bmx_set_error("%.200s: %s", a->path, bmx_last_error());
    if (a->failed && a->format == BMX_ARCHIVE_SCP && a->in_entry)
        bmx_scan_error(&a->table, "%s", bmx_last_error());
    if (a->failed && *a->key)
        bmx_set_error("%skey %.100s, %s", a->in_entry ? "" : "after ", a->key, bmx_last_error());
    if (a->failed && a->own_file)
        bmx_set_error("%s: %s", a->name, bmx_last_error());
    return status;
}

static bmx_status read_key(bmx_archive *a)
{
    bmx_scanner *s = &a->table;
    char key[sizeof a->key];
    if (!bmx_scan_word(s, "", key, sizeof key))
        return bmx_scan_fail(s, "a key is longer than %d bytes", MAX_KEY);
    if (!*key || !bmx_is_space(bmx_peek(s)))
        return bmx_scan_expected(s, *key ? "the space after a key" : "a key");
    memcpy(a->key, key, strlen(key) + 1);
    a->in_entry = true;
    while (bmx_peek(s) == ' ' || bmx_peek(s) == '\t')
        bmx_next_byte(s);
    return BMX_OK;
}

static bmx_status open_array(bmx_archive *a, bmx_scanner *s)
{
    if (bmx_scan_ahead(s, 2) < 2)
        return bmx_scan_bytes(s, 2, NULL, "a matrix");
    const bmx_status status = bmx_kaldi_open(&a->array, s, bmx_kaldi_is_binary(s), false);
    if (status == BMX_OK && a->array.kind == 'P')
        return bmx_scan_fail(s, "the entry is a packed triangle, not rows of features");
    return status;
}

/* Entries mostly follow one another in one file, and so are often in the window already. */
static bmx_status point_at(bmx_archive *a, const bmx_scp_entry *entry)
{
    bmx_scanner *s = &a->pointed;
    const bool same = a->file && strcmp(a->path, entry->path) == 0;
    if (same && entry->offset >= s->start && entry->offset < s->start + s->held) {
        s->at = entry->offset - s->start;
        return BMX_OK;
    }
    if (!same) {
        if (a->file)
            fclose(a->file);
        memcpy(a->path, entry->path, strlen(entry->path) + 1);
        a->file = fopen(a->path, "rbe");
    }
    if (!a->file || ((same || entry->offset) && fseeko(a->file, (off_t)entry->offset, SEEK_SET)))
        return bmx_fail(BMX_ERR_IO, "%s", strerror(errno));
    *s = (bmx_scanner){
        .read = bmx_read_stdio, .context = a->file, .seeks = true, .start = entry->offset};
    if (bmx_peek(s) == EOF)
        return bmx_scan_fail(s, "the file ends before this offset");
    return BMX_OK;
}

/* Segments of one recording are ranges of one matrix. A CM one need be opened only once. */
static bmx_status open_listed(bmx_archive *a, const bmx_scp_entry *entry)
{
    a->in_file = true;
    if (a->array.coding == BMX_KALDI_CM && a->offset == entry->offset &&
        strcmp(a->path, entry->path) == 0) {
        a->array.n_given = 0;
        return BMX_OK;
    }
    a->offset = entry->offset;
    const bmx_status status = point_at(a, entry);
    return status == BMX_OK ? open_array(a, &a->pointed) : status;
}

/* `count` is SIZE_MAX while it is unknown. The range may end up to `overshoot` past it. */
static bmx_status check_range(bmx_range range, size_t count, size_t overshoot, const char *noun)
{
    if (range.end == SIZE_MAX || range.end <= count ||
        (range.begin < count && range.end - count <= overshoot))
        return BMX_OK;
    return bmx_fail(BMX_ERR_FORMAT, "the range %zu:%zu goes past the entry's %zu %s", range.begin,
                    range.end - 1, count, noun);
}

static bmx_status select_ranges(bmx_archive *a, const bmx_scp_entry *entry)
{
    if (a->array.is_vector && !entry->has_columns) {
        a->columns = entry->rows;
        return check_range(a->columns, a->array.n_columns, MAX_OVERSHOOT, "elements");
    }
    a->rows = entry->rows;
    a->columns = entry->columns;
    return check_range(a->columns, a->array.n_columns, 0, "columns");
}

static bmx_status open_scp_entry(bmx_archive *a)
{
    bmx_scanner *s = &a->table;
    char text[MAX_ENTRY + 1];
    size_t length = 0;
    for (int c; (c = bmx_peek(s)) != EOF && c != '\n' && c != '\r'; bmx_next_byte(s)) {
        if (c == '\0' || (length == 0 && c == '['))
            return bmx_fail(BMX_ERR_FORMAT, "this is an ark file's entry, not an scp file's");
        if (length == MAX_ENTRY)
            return bmx_fail(BMX_ERR_FORMAT, "the entry is longer than %d bytes", MAX_ENTRY);
        text[length++] = (char)c;
    }
    while (length > 0 && bmx_is_space(text[length - 1]))
        length--;
    text[length] = '\0';

    bmx_scp_entry entry;
    bmx_status status = bmx_parse_scp_entry(text, &entry);
    if (status == BMX_OK)
        status = open_listed(a, &entry);
    if (status == BMX_OK)
        status = select_ranges(a, &entry);
    return status == BMX_OK ? bmx_kaldi_skip(&a->array, a->rows.begin) : status;
}

static bmx_status next_entry(bmx_archive *a)
{
    bmx_status status = a->begun ? BMX_OK : bmx_scan_text_start(&a->table);
    if (a->in_entry && a->format == BMX_ARCHIVE_ARK)
        status = bmx_kaldi_skip(&a->array, SIZE_MAX);
    if (status != BMX_OK)
        return status;
    a->begun = true;
    a->in_entry = a->in_file = false;
    if (bmx_skip_space(&a->table) == EOF)
        return BMX_OK;
    a->rows = a->columns = (bmx_range){0, SIZE_MAX};
    status = read_key(a);
    if (status != BMX_OK)
        return status;
    return a->format == BMX_ARCHIVE_ARK ? open_array(a, &a->table) : open_scp_entry(a);
}

static bmx_status check_call(const bmx_archive *archive, const void *result)
{
    if (!archive || !result)
        return bmx_fail(BMX_ERR_ARGUMENT, "the archive and the result must not be null");
    return archive->failed ? bmx_fail(BMX_ERR_ARGUMENT, "this archive has already failed") : BMX_OK;
}

bmx_status bmx_archive_next(bmx_archive *archive, const char **key)
{
    BMX_DEFAULT_MODES;
    bmx_status status = check_call(archive, key);
    if (status == BMX_OK)
        status = conclude(archive, next_entry(archive));
    if (status == BMX_OK)
        *key = archive->in_entry ? archive->key : NULL;
    return status;
}

static bmx_status next_rows(bmx_archive *a, size_t max_rows, bmx_rows *block)
{
    bmx_kaldi_array *array = &a->array;
    const bmx_status status =
        bmx_kaldi_rows(array, bmx_min(max_rows, a->rows.end - array->n_given), block);
    if (status != BMX_OK)
        return status;
    block->n_columns = bmx_min(a->columns.end, array->n_columns) - a->columns.begin;
    if (block->n_rows > 0)
        block->data = (const char *)block->data + a->columns.begin * bmx_dtype_size(block->dtype);
    /* Text tells its length only at its end. */
    return check_range(a->rows, array->n_rows, MAX_OVERSHOOT, "rows");
}

const char *bmx_archive_entry_file(const bmx_archive *archive)
{
    return archive && archive->in_file ? archive->path : NULL;
}

bmx_status bmx_archive_rows(bmx_archive *archive, size_t max_rows, bmx_rows *rows)
{
    BMX_DEFAULT_MODES;
    bmx_rows block = {0};
    bmx_status status = check_call(archive, rows);
    if (status == BMX_OK)
        status = bmx_import(&block, sizeof block, rows, "bmx_rows");
    if (status == BMX_OK && !archive->in_entry)
        status = bmx_fail(BMX_ERR_ARGUMENT, "the archive is not at an entry");
    if (status == BMX_OK)
        status = conclude(archive, next_rows(archive, max_rows, &block));
    return status == BMX_OK ? bmx_export(rows, &block, sizeof block, "bmx_rows") : status;
}
