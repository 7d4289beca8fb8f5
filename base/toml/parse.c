/* The grammar of TOML 1.0. Errors may name a key, and never quote a value. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/toml/build.h"

typedef struct Parser {
    const char *at, *end;
    const char *problem; /* at `at` */
    TomlBuilder *builder;
} Parser;

static bool reject(Parser *p, const char *problem)
{
    p->problem = problem;
    return false;
}

static bool reject_at(Parser *p, const char *at, const char *problem)
{
    p->at = at;
    return reject(p, problem);
}

static bool ahead(const Parser *p, const char *text)
{
    size_t size = strlen(text);

    return (size_t)(p->end - p->at) >= size && memcmp(p->at, text, size) == 0;
}

static bool take(Parser *p, const char *text)
{
    if (!ahead(p, text))
        return false;
    p->at += strlen(text);
    return true;
}

static bool take_newline(Parser *p)
{
    return take(p, "\n") || take(p, "\r\n");
}

static bool at_line_end(const Parser *p)
{
    return p->at == p->end || ahead(p, "\n") || ahead(p, "\r\n");
}

static void skip_blanks(Parser *p)
{
    while (p->at < p->end && (*p->at == ' ' || *p->at == '\t'))
        p->at++;
}

/* One character of a comment or a string. `out` may be NULL. */
static bool take_character(Parser *p, Buf *out)
{
    size_t length = utf8_length(p->at, p->end);

    if (length == 0)
        return reject(p, "the text is not UTF-8");
    if (((unsigned char)*p->at < ' ' && *p->at != '\t') || *p->at == 0x7F)
        return reject(p, "a control character is not allowed here");
    if (out)
        buf_add_bytes(out, p->at, length);
    p->at += length;
    return true;
}

static bool skip_comment(Parser *p)
{
    skip_blanks(p);
    if (take(p, "#"))
        while (!at_line_end(p))
            if (!take_character(p, NULL))
                return false;
    return true;
}

static bool skip_empty_lines(Parser *p)
{
    while (skip_comment(p))
        if (!take_newline(p))
            return true;
    return false;
}

static bool read_code_point(Parser *p, const char *start, size_t digits, Buf *out)
{
    char hex[9] = "", bytes[4];

    for (size_t i = 0; i < digits; i++) {
        if (p->at == p->end || !isxdigit((unsigned char)*p->at))
            return reject_at(p, start, "\\u needs 4 hex digits and \\U needs 8");
        hex[i] = *p->at++;
    }
    uint32_t code_point = (uint32_t)strtoul(hex, NULL, 16);
    if (code_point > 0x10FFFF || (code_point >= 0xD800 && code_point <= 0xDFFF))
        return reject_at(p, start, "the escape is not a Unicode character");
    buf_add_bytes(out, bytes, utf8_encode(code_point, bytes));
    return true;
}

static bool read_escape(Parser *p, bool multiline, Buf *out)
{
    static const char letters[] = "btnfr\"\\", meanings[] = "\b\t\n\f\r\"\\";
    const char *start = p->at++, *letter = p->at < p->end && *p->at ? strchr(letters, *p->at) : NULL;

    if (letter) {
        buf_add_bytes(out, &meanings[letter - letters], 1);
        p->at++;
        return true;
    }
    if (take(p, "u") || take(p, "U"))
        return read_code_point(p, start, start[1] == 'u' ? 4 : 8, out);
    skip_blanks(p);
    if (!multiline || !take_newline(p))
        return reject_at(p, start, "unknown escape; write \\\\ for a backslash, or use single quotes");
    do
        skip_blanks(p);
    while (take_newline(p));
    return true;
}

static bool read_string(Parser *p, bool may_be_multiline, Buf *out)
{
    const char *start = p->at, *triple = *start == '"' ? "\"\"\"" : "'''", *quote = triple + 2;
    bool multiline = may_be_multiline && take(p, triple);

    if (multiline)
        take_newline(p);
    else
        p->at++;
    while (!take(p, multiline ? triple : quote)) {
        if (multiline && take_newline(p))
            buf_add(out, "\n");
        else if (at_line_end(p))
            return reject_at(p, start, "the string has no closing quote");
        else if (*quote == '"' && *p->at == '\\' ? !read_escape(p, multiline, out) : !take_character(p, out))
            return false;
    }
    /* Up to two quotes just before the closing three belong to the text. */
    for (int i = 0; multiline && i < 2 && take(p, quote); i++)
        buf_add(out, quote);
    return true;
}

/* One part of a key, with the blanks around it. */
static bool read_key(Parser *p, Buf *key)
{
    *key = (Buf){0};
    skip_blanks(p);
    const char *start = p->at;
    if (ahead(p, "\"") || ahead(p, "'")) {
        if (!read_string(p, false, key))
            return false;
    } else {
        while (p->at < p->end && toml_is_bare(*p->at))
            p->at++;
        if (p->at == start)
            return reject(p, "expected a key");
        key->size = (size_t)(p->at - start);
        key->data = text_slice(start, key->size);
    }
    skip_blanks(p);
    return true;
}

static TomlNode *add(Parser *p, TomlNode *parent, const Buf *key, TomlType type, TomlOrigin origin)
{
    TomlNode *node = toml_builder_add(p->builder, parent, key, type);

    if (node)
        node->origin = origin;
    else
        reject(p, p->builder->problem);
    return node;
}

static TomlNode *reject_defined(Parser *p, const char *start, const Buf *key)
{
    reject_at(p, start, text_format("\"%s\" is already defined", text_shorten(buf_text(key), 64)));
    return NULL;
}

/*
 * Reads a dotted key up to its last part, which it leaves in `key`, and returns the table that this belongs in.
 * `origin` is of the tables that it makes on the way.
 */
static TomlNode *read_path(Parser *p, TomlNode *table, TomlOrigin origin, Buf *key)
{
    const char *start = p->at;

    while (table && read_key(p, key)) {
        if (!take(p, "."))
            return table;
        TomlNode *next = toml_builder_find(p->builder, table, key);
        if (!next)
            next = add(p, table, key, TOML_TABLE, origin);
        else if (next->origin == ORIGIN_VALUE || (origin == ORIGIN_DOTTED && next->origin == ORIGIN_HEADER))
            return reject_defined(p, start, key);
        else if (next->toml.type == TOML_ARRAY)
            next = (TomlNode *)next->toml.items.items[next->toml.items.count - 1];
        else if (origin == ORIGIN_DOTTED)
            next->origin = ORIGIN_DOTTED;
        table = next;
    }
    return NULL;
}

static bool read_value(Parser *p, TomlNode *parent, const Buf *key);

static bool read_pair(Parser *p, TomlNode *section)
{
    const char *start = p->at;
    Buf key;
    TomlNode *table = read_path(p, section, ORIGIN_DOTTED, &key);

    if (!table)
        return false;
    if (!take(p, "="))
        return reject(p, "expected = after the key");
    if (toml_builder_find(p->builder, table, &key))
        return reject_defined(p, start, &key) != NULL;
    skip_blanks(p);
    return read_value(p, table, &key);
}

static bool read_array(Parser *p, TomlNode *array)
{
    do {
        if (!skip_empty_lines(p))
            return false;
        if (ahead(p, "]") || p->at == p->end)
            break;
        if (!read_value(p, array, NULL) || !skip_empty_lines(p))
            return false;
    } while (take(p, ","));
    return take(p, "]") || reject(p, "expected a comma or ] in the array");
}

static bool read_inline_table(Parser *p, TomlNode *table)
{
    skip_blanks(p);
    if (take(p, "}"))
        return true;
    do {
        skip_blanks(p);
        if (at_line_end(p))
            return reject(p, "an inline table must stay on one line");
        if (!read_pair(p, table))
            return false;
        skip_blanks(p);
    } while (take(p, ","));
    return take(p, "}") || reject(p, "expected a comma or } on the same line as the inline table");
}

static void skip_word(Parser *p)
{
    while (p->at < p->end && (toml_is_bare(*p->at) || *p->at == '+' || *p->at == '.' || *p->at == ':'))
        p->at++;
}

static bool read_word(Parser *p, Toml *value)
{
    const char *start = p->at;

    skip_word(p);
    /* A blank may stand between a date and its time. */
    bool date = (size_t)(p->at - start) == strlen("0000-00-00") && start[4] == '-';
    if (date && p->end - p->at > 1 && isdigit((unsigned char)p->at[1]) && take(p, " "))
        skip_word(p);
    const char *problem = toml_read_word(text_slice(start, (size_t)(p->at - start)), value);
    return !problem || reject_at(p, start, problem);
}

static bool read_value(Parser *p, TomlNode *parent, const Buf *key)
{
    TomlType type = ahead(p, "{") ? TOML_TABLE : ahead(p, "[") ? TOML_ARRAY : TOML_STRING;
    TomlNode *node = add(p, parent, key, type, ORIGIN_VALUE);
    Buf text = {0};

    if (!node)
        return false;
    if (take(p, "{"))
        return read_inline_table(p, node);
    if (take(p, "["))
        return read_array(p, node);
    if (!ahead(p, "\"") && !ahead(p, "'"))
        return read_word(p, &node->toml);
    if (!read_string(p, true, &text))
        return false;
    node->toml.text = buf_text(&text);
    node->toml.text_size = text.size;
    return true;
}

/* Returns the table that the following keys go into. */
static TomlNode *read_header(Parser *p, TomlNode *root)
{
    const char *start = p->at++;
    bool repeated = take(p, "[");
    Buf key;
    TomlNode *parent = read_path(p, root, ORIGIN_IMPLIED, &key);

    if (!parent)
        return NULL;
    if (!take(p, repeated ? "]]" : "]")) {
        reject(p, repeated ? "expected ]] after the table's name" : "expected ] after the table's name");
        return NULL;
    }
    TomlNode *node = toml_builder_find(p->builder, parent, &key);
    if (!node)
        node = add(p, parent, &key, repeated ? TOML_ARRAY : TOML_TABLE, ORIGIN_HEADER);
    else if (repeated ? node->toml.type != TOML_ARRAY || node->origin != ORIGIN_HEADER : node->origin != ORIGIN_IMPLIED)
        return reject_defined(p, start, &key);
    else
        node->origin = ORIGIN_HEADER;
    return node && repeated ? add(p, node, NULL, TOML_TABLE, ORIGIN_HEADER) : node;
}

static bool read_document(Parser *p, TomlNode *root)
{
    TomlNode *section = root;

    if (ahead(p, "\xFF\xFE") || ahead(p, "\xFE\xFF"))
        return reject(p, "the text is UTF-16, not UTF-8");
    while (skip_empty_lines(p)) {
        if (p->at == p->end)
            return true;
        if (*p->at == '[')
            section = read_header(p, root);
        else if (!read_pair(p, section))
            return false;
        if (!section || !skip_comment(p))
            return false;
        if (!at_line_end(p))
            return reject(p, "expected the end of the line");
    }
    return false;
}

/* What editors and pasting leave behind is hard to see, so it is named wherever the grammar trips on it. */
static const char *cause(const Parser *p)
{
    if (ahead(p, "\r") && !at_line_end(p))
        return "a line must end with LF or CR LF, not CR alone";
    if (ahead(p, "\xC2\xA0"))
        return "a no-break space stands for a space";
    if (ahead(p, "“") || ahead(p, "‘"))
        return "quotes must be straight, not curly";
    return ahead(p, "```") ? "a Markdown fence must be removed" : p->problem;
}

bool toml_parse(const char *text, size_t size, Toml **out, Error *err)
{
    scoped(toml_builder_free) TomlBuilder builder = {0};
    Parser p = {.at = size ? text : "", .builder = &builder};
    TomlNode *root = NEW(TomlNode);
    size_t line = 1, column = 1;

    if (size > TOML_SIZE_LIMIT)
        return failed(err, "the TOML is larger than the limit of %zu bytes", TOML_SIZE_LIMIT);
    p.end = p.at + size;
    take(&p, "\xEF\xBB\xBF");
    const char *start = p.at;
    if (read_document(&p, root)) {
        *out = &root->toml;
        return true;
    }
    for (const char *at = start; at < p.at; at++) {
        line += *at == '\n';
        column = *at == '\n' ? 1 : column + ((*at & 0xC0) != 0x80);
    }
    return failed(err, "not valid TOML: %s, at line %zu, column %zu", cause(&p), line, column);
}
