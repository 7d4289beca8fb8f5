#include "cli/terminal/flags.h"

#include <inttypes.h>
#include <regex.h>
#include <string.h>

#include "kube/selector.h"

/* A reader returns NULL, or what is wrong with the text. A printer gives "" for a default not worth showing. */
typedef struct FlagSyntax {
    const char *placeholder;
    const char *(*read)(const Flag *flag, const char *text, void *value);
    const char *(*print)(const Flag *flag, const void *value);
} FlagSyntax;

/* Go's spellings, so that TiDB Operator's arguments carry over. */
static const char *read_bool(const Flag *flag, const char *text, void *value)
{
    (void)flag;
    *(bool *)value = texts_have(text_split("true True TRUE t T 1", ' '), text);
    bool is_false = texts_have(text_split("false False FALSE f F 0", ' '), text);
    return *(bool *)value || is_false ? NULL : "must be true or false";
}

static const char *print_bool(const Flag *flag, const void *value)
{
    (void)flag;
    return *(const bool *)value ? "true" : "";
}

static const char *read_int(const Flag *flag, const char *text, void *value)
{
    uint64_t number;
    if (!text_to_uint(text, (uint64_t)flag->most, &number) || number < (uint64_t)flag->least)
        return text_format("must be a whole number from %" PRId64 " to %" PRId64, flag->least, flag->most);
    *(int *)value = (int)number;
    return NULL;
}

static const char *print_int(const Flag *flag, const void *value)
{
    (void)flag;
    return *(const int *)value ? text_format("%d", *(const int *)value) : "";
}

static const char *read_duration(const Flag *flag, const char *text, void *value)
{
    Millis *duration = value;
    if (!duration_parse(text, duration))
        return "must be a duration with a unit, such as 500ms, 30s, 5m or 24h";
    if (*duration < flag->least || *duration > flag->most)
        return text_format("must be from %s to %s", duration_format(flag->least), duration_format(flag->most));
    return NULL;
}

static const char *print_duration(const Flag *flag, const void *value)
{
    (void)flag;
    return duration_format(*(const Millis *)value);
}

static const char *read_choice(const Flag *flag, const char *text, void *value)
{
    Texts choices = text_split(flag->choices, '|');
    for (size_t i = 0; i < choices.count; i++) {
        if (text_equal(choices.items[i], text)) {
            *(unsigned *)value = (unsigned)i;
            return NULL;
        }
    }
    return text_format("must be one of %s", texts_join(choices, ", "));
}

static const char *print_choice(const Flag *flag, const void *value)
{
    return text_split(flag->choices, '|').items[*(const unsigned *)value];
}

static const char *read_text(const Flag *flag, const char *text, void *value)
{
    *(const char **)value = text_or(text, NULL);
    return flag->check ? flag->check(text) : NULL;
}

static const char *print_text(const Flag *flag, const void *value)
{
    (void)flag;
    return text_or(*(const char *const *)value, "");
}

static const char *read_texts(const Flag *flag, const char *text, void *value)
{
    Texts parts = text_split(text, ',');
    EACH (part, parts) {
        const char *problem = flag->check ? flag->check(*part) : NULL;
        if (problem)
            return problem;
        PUSH(*(Texts *)value, *part);
    }
    return NULL;
}

static const char *print_texts(const Flag *flag, const void *value)
{
    (void)flag;
    return texts_join(*(const Texts *)value, ",");
}

static const FlagSyntax syntaxes[] = {
    [FLAG_BOOL] = {NULL, read_bool, print_bool},
    [FLAG_INT] = {"N", read_int, print_int},
    [FLAG_DURATION] = {"DURATION", read_duration, print_duration},
    [FLAG_CHOICE] = {NULL, read_choice, print_choice},
    [FLAG_TEXT] = {"NAME", read_text, print_text},
    [FLAG_TEXTS] = {"LIST", read_texts, print_texts},
};

bool flags_want_help(Texts arguments)
{
    return texts_have(arguments, "--help") || texts_have(arguments, "-help") || texts_have(arguments, "-h");
}

static const Flag *find_flag(const Flag *flags, const char *name)
{
    for (const Flag *flag = flags; flag->help; flag++)
        if (flag->type != FLAG_HEADING && text_equal(flag->name, name))
            return flag;
    return NULL;
}

static const Flag *find_letter(const Flag *flags, char letter)
{
    for (const Flag *flag = flags; letter && flag->help; flag++)
        if (flag->letter == letter)
            return flag;
    return NULL;
}

static const char *quoted(const char *text)
{
    return text_format("\"%s\"", text_shorten(text, 100));
}

/* The flag that an argument names. `attached` is the value in `--flag=value` or `-ovalue`, or NULL. */
static const Flag *flag_of(const Flag *flags, const char *argument, const char **attached)
{
    bool two_dashes = argument[1] == '-';
    const char *start = argument + (two_dashes ? 2 : 1);
    const char *end = strchrnul(start, '=');
    const Flag *flag = find_flag(flags, text_slice(start, (size_t)(end - start)));

    *attached = *end ? end + 1 : NULL;
    if (flag || two_dashes)
        return flag;
    flag = find_letter(flags, *start);
    if (flag && end > start + 1)
        *attached = start + 1;
    return flag;
}

bool flags_parse_operands(const Flag *flags, Texts arguments, void *options, Texts *operands, Error *err)
{
    bool flags_ended = false;

    for (size_t i = 0; i < arguments.count; i++) {
        const char *argument = arguments.items[i], *text;
        if (operands && !flags_ended && text_equal(argument, "--")) {
            flags_ended = true;
            continue;
        }
        if (operands && (flags_ended || argument[0] != '-' || !argument[1])) {
            PUSH(*operands, argument);
            continue;
        }
        if (argument[0] != '-')
            return failed(err,
                          "%s is not a flag; a flag that is true or false takes its value after =", quoted(argument));
        const Flag *flag = flag_of(flags, argument, &text);
        if (!flag)
            return failed(err, "there is no flag %s", quoted(text_slice(argument, strcspn(argument, "="))));

        if (!text && flag->type == FLAG_BOOL)
            text = "true";
        if (!text && i + 1 < arguments.count && !text_after(arguments.items[i + 1], "--"))
            text = arguments.items[++i];
        if (!text)
            return failed(err, "--%s needs a value", flag->name);

        const char *problem = syntaxes[flag->type].read(flag, text, (char *)options + flag->offset);
        if (problem)
            return failed(err, "--%s: %s %s", flag->name, quoted(text), problem);
    }
    return true;
}

bool flags_parse(const Flag *flags, Texts arguments, void *options, Error *err)
{
    return flags_parse_operands(flags, arguments, options, NULL, err);
}

const char *flags_help(const Flag *flags, const void *defaults)
{
    Buf help = {0};
    for (const Flag *flag = flags; flag->help; flag++) {
        if (flag->type == FLAG_HEADING) {
            buf_format(&help, "\n%s:\n", flag->help);
            continue;
        }
        const FlagSyntax *syntax = &syntaxes[flag->type];
        const char *placeholder = text_or(flag->choices, text_or(flag->placeholder, syntax->placeholder));
        const char *initial = syntax->print(flag, (const char *)defaults + flag->offset);
        buf_format(&help, "  %s--%s%s%s%s\n        %s\n", flag->letter ? text_format("-%c, ", flag->letter) : "",
                   flag->name, placeholder ? "=" : "", text_or(placeholder, ""),
                   *initial ? text_format("  (default %s)", initial) : "", flag->help);
    }
    return buf_text(&help);
}

bool flag_matches(const char *pattern, const char *text)
{
    regex_t compiled;
    if (regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB) != 0)
        return false;
    bool found = regexec(&compiled, text, 0, NULL, 0) == 0;
    regfree(&compiled);
    return found;
}

#define DNS_LABEL "[a-z0-9]([-a-z0-9]*[a-z0-9])?"

const char *check_label(const char *text)
{
    return strlen(text) <= 63 && flag_matches("^" DNS_LABEL "$", text)
               ? NULL
               : "must be 1 to 63 lower-case letters, digits and inner dashes";
}

const char *check_name(const char *text)
{
    return strlen(text) <= 253 && flag_matches("^" DNS_LABEL "(\\." DNS_LABEL ")*$", text)
               ? NULL
               : "must be 1 to 253 lower-case letters, digits, inner dashes and dots";
}

const char *check_selector(const char *text)
{
    Selector selector;
    Error err;
    return selector_parse(text, &selector, &err) ? NULL : text_format("must be a label selector: %s", err.message);
}
