/* Telling a data file's format, and opening it with that format's reader. */
#include <string.h>

#include "input/binary/archive.h"
#include "input/text/dialect.h"
#include "support/memory.h"
#include "support/message.h"

static const bmx_reader_format vector_formats[] = {[FORMAT_FVECS] = BMX_READER_FVECS,
                                                   [FORMAT_BVECS] = BMX_READER_BVECS,
                                                   [FORMAT_IVECS] = BMX_READER_IVECS};

static bool has_ending(const char *path, const char *ending)
{
    size_t size = strlen(path);
    if (size > 3 && strcasecmp(path + size - 3, ".gz") == 0)
        size -= 3;
    return size >= strlen(ending) &&
           strncasecmp(path + size - strlen(ending), ending, strlen(ending)) == 0;
}

/* Vector files and scp files have no signature, so only their names can tell. */
int format_by_name(const char *path)
{
    static const char *const endings[] = {[FORMAT_FVECS] = ".fvecs",
                                          [FORMAT_BVECS] = ".bvecs",
                                          [FORMAT_IVECS] = ".ivecs",
                                          [FORMAT_ARK] = ".ark",
                                          [FORMAT_SCP] = ".scp"};
    for (int format = FORMAT_FVECS; format <= FORMAT_SCP; format++)
        if (has_ending(path, endings[format]))
            return format;
    return FORMAT_AUTO;
}

bool is_named_as_data(const char *path)
{
    bool found = format_by_name(path) != FORMAT_AUTO;
    for (const char *const *ending = WORDS(".csv", ".tsv", ".arff", ".npy", ".npz"); *ending;
         ending++)
        found |= has_ending(path, *ending);
    return found;
}

/* Files that people take for tables, and that would otherwise get a puzzling message. */
static bool check_not_foreign(const table *source)
{
    static const char unpack[] = "unpack it first", save[] = SAVE_AS_CSV;
    static const struct {
        const char *signature, *kind, *advice;
    } kinds[] = {
        {"BZh91AY", "compressed with bzip2", unpack},
        {"\3757zXZ", "compressed with xz", unpack},
        {"(\265/\375", "compressed with zstd", unpack},
        {"\320\317\21\340", "an Excel workbook", save},
        {"PAR1\25", "a Parquet file", save},
        {"\211HDF", "an HDF5 file", save},
        {"FCS2.0", "an FCS file", save},
        {"FCS3.", "an FCS file", save},
        {"MATLAB 5.0 MAT", "a MATLAB file", save},
        {"MATLAB 7.3 MAT", "a MATLAB file", save},
        {"LASF", "a LAS or LAZ point cloud", save},
        {"SIMPLE  =", "a FITS file", save},
        {"CDF\1", "a NetCDF file", save},
        {"CDF\2", "a NetCDF file", save},
        {"ARROW1", "an Arrow file", save},
        {"SQLite format", "an SQLite database", save},
        {"\211BMX", "a model", "DATA is a table or an array"},
        {"[{", "JSON", save},
        {"{\"", "JSON", save},
        {"[[", "a nested list", save},
    };
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        if (stream_starts_with(source->bytes, kinds[i].signature))
            return fail("%s is %s; %s", source->name, kinds[i].kind, kinds[i].advice);
    const text_span head = stream_head(source->bytes); /* version 4 has no signature */
    return !has_ending(source->name, ".mat") || !memchr(head.text, '\0', head.size) ||
           fail("%s is a MATLAB file; %s", source->name, save);
}

static bool open_format(table *source, const char *path, int format, const input_settings *settings)
{
    if (format == FORMAT_AUTO)
        format = format_by_name(path);
    if (format == FORMAT_AUTO && starts_as_archive(stream_head(source->bytes)))
        format = FORMAT_ARK;
    const bool zipped = format == FORMAT_AUTO && (stream_starts_with(source->bytes, "PK\3\4") ||
                                                  stream_starts_with(source->bytes, "PK\5\6"));
    if (settings->array && !zipped)
        return fail("%s is not an .npz file, so --array does not apply", source->name);
    if (format == FORMAT_ARK || format == FORMAT_SCP)
        return open_archive_table(source, format == FORMAT_ARK ? BMX_ARCHIVE_ARK : BMX_ARCHIVE_SCP,
                                  settings);
    if (format != FORMAT_AUTO)
        return open_array_table(source, vector_formats[format], false, settings);
    if (zipped || stream_starts_with(source->bytes, "\x93NUMPY") || has_ending(path, ".npy"))
        return open_array_table(source, BMX_READER_NPY, zipped, settings);
    return (settings->header || check_not_foreign(source)) && open_text_table(source, settings);
}

table *table_open(const char *path, const input_settings *settings)
{
    int format = settings->format;
    path = without_specifier(path, &format);
    if (format >= FORMAT_ARK && has_ending(path, "|")) {
        print_message("error", "\"%s\" is a shell command; pipe it to bellmix, and give ark:-",
                      path);
        return NULL;
    }
    stream *bytes = stream_open(path);
    if (!bytes)
        return NULL;
    table *source = allocate(1, sizeof *source);
    source->bytes = bytes;
    source->name = stream_name(bytes);
    source->missing = parse_na_values(settings->na_values);
    if (open_format(source, path, format, settings))
        return source;
    table_close(source);
    return NULL;
}
