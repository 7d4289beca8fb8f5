#include "cli/terminal/terminal.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/terminal/invocation.h"

enum { COLUMN_LIMIT = 12 };

bool on_terminal(void)
{
    return isatty(STDOUT_FILENO) && !text_equal(getenv("TERM"), "dumb");
}

const char *painted(Colour colour, const char *text)
{
    char *line = text_copy(printable(text));

    for (char *at = line; (at = strchr(at, '\n'));)
        *at = ' ';
    if (colour == PLAIN || !on_terminal() || !text_empty(getenv("NO_COLOR")))
        return line;
    return text_format("\033[%dm%s\033[0m", (int)colour, line);
}

void table_add(Table *table, const char *const *cells, size_t count)
{
    Texts row = {0};

    for (size_t i = 0; i < LEAST(count, COLUMN_LIMIT); i++)
        PUSH(row, painted(PLAIN, text_or(cells[i], "-")));
    PUSH(*table, row);
}

const char *table_text(Table table)
{
    size_t widths[COLUMN_LIMIT] = {0};
    Buf text = {0};

    EACH (row, table)
        for (size_t i = 0; i < row->count; i++)
            widths[i] = MOST(widths[i], strlen(row->items[i]));
    EACH (row, table) {
        Buf line = {0};

        for (size_t i = 0; i < row->count; i++)
            buf_format(&line, "%-*s", i + 1 < row->count ? (int)widths[i] + 2 : 0, row->items[i]);
        buf_format(&text, "%s\n", painted(row == table.items ? BOLD : PLAIN, buf_text(&line)));
    }
    return buf_text(&text);
}
