#include "output/svg.h"

#include <math.h>
#include <wchar.h>

#include "bellmix/picture.h"
#include "output/file.h"
#include "support/memory.h"

static const double CELL_WIDTH = 0.58; /* of an average character, in font sizes */
static const double SMALLEST_FONT = 9;

/* The terminal cells that the next character takes, or -1 if it is not one that XML can show. */
static int next_character(const char *text, int *size)
{
    wchar_t c = 0;
    *size = mbtowc(&c, text, MB_CUR_MAX);
    if (*size > 0)
        return wcwidth(c);
    *size = 1;
    return -1;
}

static double count_cells(const char *text)
{
    double cells = 0;
    for (int size; *text; text += size)
        cells += abs(next_character(text, &size));
    return cells;
}

/* Writes as much of the text as fits in `room` cells. */
static void put_escaped(svg *picture, const char *text, double room)
{
    const bool cut = count_cells(text) > room;
    for (int size; *text; text += size) {
        const int cells = next_character(text, &size);
        room -= abs(cells);
        if (cut && room < 1) {
            fputs("…", picture->file);
            break;
        }
        if (cells < 0)
            fputc(*text == '\n' || *text == '\t' ? ' ' : '?', picture->file);
        else if (*text == '<' || *text == '>' || *text == '&')
            fprintf(picture->file, "&#%d;", *text);
        else
            fwrite(text, 1, (size_t)size, picture->file);
    }
}

double svg_text_width(const char *text)
{
    return count_cells(text) * CELL_WIDTH * SVG_FONT_SIZE;
}

void svg_text(svg *picture, double x, double y, svg_style style, const char *text)
{
    double size = style.size > 0 ? style.size : SVG_FONT_SIZE;
    const double room = style.room > 0 ? style.room / CELL_WIDTH : INFINITY;
    size = fmin(size, fmax(floor(room / count_cells(text)), SMALLEST_FONT));
    if (style.upward)
        fprintf(picture->file, "<text transform='translate(%.1f %.1f) rotate(-90)'", x, y);
    else
        fprintf(picture->file, "<text x='%.1f' y='%.1f'", x, y);
    if (style.anchor != SVG_START)
        fprintf(picture->file, " text-anchor='%s'", style.anchor == SVG_END ? "end" : "middle");
    if (size != SVG_FONT_SIZE)
        fprintf(picture->file, " font-size='%g'", size);
    fputc('>', picture->file);
    put_escaped(picture, text, room / size);
    fputs("</text>\n", picture->file);
}

void svg_begin(svg *picture, double width, double height, const char *title)
{
    picture->file = allocated(open_memstream(&picture->bytes, &picture->size));
    fprintf(picture->file,
            "<svg xmlns='http://www.w3.org/2000/svg' width='%.0f' height='%.0f' "
            "viewBox='0 0 %.0f %.0f' font-family='Helvetica, Arial, sans-serif' font-size='%d' "
            "fill='" SVG_INK "' stroke-linejoin='round'>\n<title>",
            width, height, width, height, SVG_FONT_SIZE);
    put_escaped(picture, title, INFINITY);
    fputs("</title>\n<rect width='100%' height='100%' fill='#fff'/>\n", picture->file);
    svg_text(picture, 16, 26, (svg_style){.size = 15, .room = width - 32}, title);
}

bool svg_finish(svg *picture, const char *path)
{
    fputs("</svg>\n", picture->file);
    const bool whole = !ferror(picture->file);
    allocated(fclose(picture->file) == 0 && whole ? picture->bytes : NULL);
    const bool ok = save_bytes(path, picture->bytes, picture->size);
    free(picture->bytes);
    return ok;
}

const char *svg_colour(size_t index)
{
    static char texts[BMX_COLOURS][8];
    if (!*texts[0]) {
        uint32_t colours[BMX_COLOURS];
        bmx_colours(BMX_COLOURS, colours);
        for (size_t i = 0; i < BMX_COLOURS; i++)
            snprintf(texts[i], sizeof *texts, "#%06x", colours[i] & 0xffffff);
    }
    return texts[index % BMX_COLOURS];
}

void svg_marker(svg *picture, double x, double y, size_t shape, const char *colour, bool filled)
{
    static const char *const outlines[] = {"m-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0", "m-3.5-3.5h7v7h-7",
                                           "m0-4.6l4.4 7.6h-8.8",
                                           "m0-4.8l4.4 4.8l-4.4 4.8l-4.4-4.8"};
    fprintf(picture->file, "<path d='M%.1f %.1f%sz' fill='%s' stroke='%s' stroke-width='1.3'/>\n",
            x, y, outlines[shape % 4], filled ? colour : "#fff", colour);
}
