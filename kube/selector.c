#include "kube/selector.h"

#include <ctype.h>
#include <string.h>

#define BLANKS " \t\r\n"

enum { LABEL_SIZE_LIMIT = 63, PREFIX_SIZE_LIMIT = 253 };

static bool take(const char **at, const char *symbol)
{
    const char *rest = text_after(*at + strspn(*at, BLANKS), symbol);

    *at = rest ? rest : *at;
    return rest != NULL;
}

static const char *take_word(const char **at)
{
    const char *start = *at + strspn(*at, BLANKS);

    *at = start + strcspn(start, BLANKS "=!(),<>");
    return text_slice(start, (size_t)(*at - start));
}

/* Letters and digits, and between them any of `inner`. */
static bool is_name(const char *text, size_t size, size_t limit, const char *inner)
{
    for (size_t i = 0; i < size; i++)
        if (!isalnum((unsigned char)text[i]) && (i == 0 || i == size - 1 || !strchr(inner, text[i])))
            return false;
    return size > 0 && size <= limit;
}

static bool is_key(const char *key)
{
    const char *slash = strchr(key, '/'), *name = slash ? slash + 1 : key;

    return is_name(name, strlen(name), LABEL_SIZE_LIMIT, "-_.") &&
           (!slash || is_name(key, (size_t)(slash - key), PREFIX_SIZE_LIMIT, "-."));
}

static bool read_value(const char **at, Requirement *requirement, Error *err)
{
    const char *value = *PUSH(requirement->values, take_word(at));

    return !*value || is_name(value, strlen(value), LABEL_SIZE_LIMIT, "-_.") ||
           failed(err, "\"%s\" is not a label's value", text_shorten(value, 100));
}

static bool read_set(const char **at, Requirement *requirement, Error *err)
{
    if (!take(at, "("))
        return failed(err, "the values of %s must be in parentheses", requirement->key);
    do
        if (!read_value(at, requirement, err))
            return false;
    while (take(at, ","));
    return take(at, ")") || failed(err, "the values of %s lack their closing parenthesis", requirement->key);
}

static bool read_number(const char **at, Requirement *requirement, Error *err)
{
    uint64_t number;

    return text_to_uint(*PUSH(requirement->values, take_word(at)), INT64_MAX, &number) ||
           failed(err, "%s can only be compared with a whole number", requirement->key);
}

static bool read_requirement(const char **at, Requirement *requirement, Error *err)
{
    static const struct {
        const char *symbol, *operation;
        bool (*read)(const char **at, Requirement *requirement, Error *err);
    } operators[] = {
        {"==", "In", read_value},     {"=", "In", read_value},  {"!=", "NotIn", read_value}, {"in", "In", read_set},
        {"notin", "NotIn", read_set}, {">", "Gt", read_number}, {"<", "Lt", read_number},
    };
    bool negated = take(at, "!");

    *requirement = (Requirement){take_word(at), .operation = negated ? "DoesNotExist" : "Exists"};
    if (!is_key(requirement->key))
        return failed(err, "\"%s\" is not a label's key", text_shorten(requirement->key, 100));
    for (size_t i = 0; !negated && i < COUNT(operators); i++) {
        if (take(at, operators[i].symbol)) {
            requirement->operation = operators[i].operation;
            return operators[i].read(at, requirement, err);
        }
    }
    return true;
}

bool selector_parse(const char *text, Selector *out, Error *err)
{
    const char *at = text_or(text, "");
    Selector selector = {.present = at[strspn(at, BLANKS)] != '\0'};

    if (strlen(at) > SELECTOR_SIZE_LIMIT)
        return failed(err, "it is longer than %d bytes", SELECTOR_SIZE_LIMIT);
    for (bool more = selector.present; more; more = take(&at, ","))
        if (!read_requirement(&at, PUSH(selector.requirements, (Requirement){0}), err))
            return false;
    at += strspn(at, BLANKS);
    if (*at)
        return failed(err, "a comma or an operator should come before \"%s\"", text_shorten(at, 100));
    *out = selector;
    return true;
}
