/* Making a finding, and putting it into words. */
#include <string.h>

#include "rules/checks.h"

const char *level_name(Level level)
{
    return level == LEVEL_DENY ? "deny" : "warn";
}

/* Users' text ends up in a warning, which is an HTTP header, and on a terminal. */
static const char *one_line(const char *text)
{
    char *line = text_copy(text_shorten(text, FINDING_MESSAGE_LIMIT));

    for (unsigned char *at = (unsigned char *)line; *at; at++) {
        if (*at == 0xC2 && at[1] >= 0x80 && at[1] <= 0x9F) /* the second block of control characters */
            memset(at, ' ', 2);
        else if (*at < ' ' || *at == 0x7F)
            *at = ' ';
    }
    return line;
}

Finding *report(Report *out, const char *field, const char *format, ...)
{
    va_list arguments;

    if (out->findings.count >= RULE_FINDING_LIMIT)
        return &out->overflow;
    va_start(arguments, format);
    const char *message = text_vformat(format, arguments);
    va_end(arguments);
    return PUSH(out->findings, (Finding){.rule = out->rule,
                                         .level = out->rule->level,
                                         .field = one_line(field),
                                         .message = one_line(message),
                                         .fix = out->rule->fix,
                                         .futile = out->rule->binding});
}

const char *finding_text(const Finding *finding)
{
    return CONCAT(finding->field, ": ", finding->message, " ", text_or(finding->fix, ""), " [", finding->rule->id, "]");
}

void report_problems(const Change *change, Report *out, ProblemSort sort)
{
    EACH_COMPONENT (id) {
        SpecProblems problems = spec_problems(change->after.cluster, id, sort);

        EACH (found, problems) {
            Finding *finding = report(out, found->field, "%s.", found->problem);

            finding->fix = text_or(found->fix, out->rule->fix);
            finding->futile = true;
        }
    }
}
