/* Requests that are above their limits, wherever in a spec they stand. */
#include "rules/facts/edits.h"

static bool exceeds_limit(Json holder, const char *resource, Quantity *request, Quantity *limit)
{
    Json wanted = JSON_AT(holder, "requests", resource), most = JSON_AT(holder, "limits", resource);

    return json_present(wanted) && json_present(most) && !quantity_read(wanted, request) &&
           !quantity_read(most, limit) && quantity_compare(*request, *limit) > 0;
}

static void check_requests(const Visit *visit)
{
    int count = 0;

    JSON_EACH (resource, json_get(visit->value, "requests")) {
        const char *name = json_text(resource.key);
        Quantity request, limit, old_request, old_limit;

        if (++count > RULE_FINDING_LIMIT || !exceeds_limit(visit->value, name, &request, &limit))
            continue;
        Json stored = stored_value(visit->change, visit->spot);
        if (exceeds_limit(stored, name, &old_request, &old_limit) && quantity_compare(request, old_request) <= 0 &&
            quantity_compare(limit, old_limit) >= 0)
            continue;
        bool storage = text_equal(name, "storage");
        const char *wanted = shown(resource.value), *most = shown(JSON_AT(visit->value, "limits", name));
        Finding *finding =
            report(visit->out, text_format("%s.%s", member_path(visit, "requests"), text_shorten(name, 80)),
                   "%s%s is above %s.%s, %s%s, so %s.", wanted,
                   it_was(shown(JSON_AT(stored, "requests", name)), wanted), member_path(visit, "limits"),
                   text_shorten(name, 80), most, it_was(shown(JSON_AT(stored, "limits", name)), most),
                   storage ? "a store would leave part of its volume unused" : "Kubernetes would reject the Pod");
        /* That limit reaches no container and no claim. */
        finding->level = storage ? LEVEL_WARN : finding->level;
    }
}

static void request_above_limit(const Change *change, Report *out)
{
    walk_edits(change, out, check_requests);
}

static const Rule rules[] = {
    {
        .id = "request-above-limit",
        .level = LEVEL_DENY,
        .summary = "A container asks for more of a resource than its limit. For storage this is a warning.",
        .fix = "Raise the limit, or lower the request.",
        .check = {[ON_CLUSTER] = request_above_limit},
        .of_state = true,
    },
};

const RuleTable requests_rules = {rules, COUNT(rules)};
