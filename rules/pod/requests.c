/* Requests that are above their limits, and quantities in a unit that cannot be meant, wherever in a spec they stand.
 */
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

/* A container runtime starts nothing in less. Kubernetes itself writes 1.1Gi in thousandths of a byte. */
#define FEWEST_BYTES ((int64_t)4 << 20)
enum { MOST_CORES = 1000 };

static void check_size(const Visit *visit, bool is_memory_limit)
{
    Quantity size;

    if (quantity_read(visit->value, &size) || size.whole >= FEWEST_BYTES || quantity_compare(size, (Quantity){0}) <= 0)
        return;
    bool thousandths = text_ends_with(size.text, "m"), bare = !size.text[strspn(size.text, "0123456789.")];
    if (!thousandths && !bare && !is_memory_limit)
        return;
    Finding *finding = complain_of(visit, thousandths ? "is in thousandths of a byte"
                                          : bare      ? "is in bytes"
                                                      : "is too little for any container to start");
    /* A claim for one byte is a way to take any volume. */
    if (bare && !is_memory_limit)
        finding->level = LEVEL_WARN;
}

/* A limit alone is also the request. */
static void check_cores(const Visit *visit, bool is_request)
{
    Quantity cores;

    if (quantity_read(visit->value, &cores) || cores.whole < MOST_CORES)
        return;
    Finding *finding = complain_of(visit, "is that many whole cores, which no node has");
    finding->fix = "For thousandths of a core, write a small m, as in 500m.";
    if (!is_request && cores.whole < MOST_CORES * MOST_CORES)
        finding->level = LEVEL_WARN;
}

static void check_units(const Visit *visit)
{
    static const char *const lists[] = {"requests", "limits"};

    if (text_equal(visit->spot->name, "storageSize") || text_equal(visit->spot->name, "sizeLimit"))
        check_size(visit, false);
    for (size_t limits = 0; limits < COUNT(lists) && json_type(visit->value) == JSON_OBJECT; limits++) {
        JSON_EACH (resource, json_get(visit->value, lists[limits])) {
            const char *name = text_or(json_text(resource.key), "");
            Visit amount = {visit->change, visit->out, &(Spot){&(Spot){visit->spot, lists[limits], 0}, name, 0},
                            resource.value};

            if (text_equal(name, "cpu"))
                check_cores(&amount, !limits || !json_present(JSON_AT(visit->value, "requests", "cpu")));
            else if (text_equal(name, "memory") || text_ends_with(name, "storage"))
                check_size(&amount, limits && text_equal(name, "memory"));
        }
    }
}

static void unit_mistaken(const Change *change, Report *out)
{
    walk_edits(change, out, check_units);
}

static const Rule rules[] = {
    {
        .id = "unit-mistaken",
        .level = LEVEL_DENY,
        .summary = "A quantity is in a unit that cannot be meant, such as 512m of memory or 500M of CPU.",
        .fix = "Write Mi or Gi, as in 512Mi.",
        .check = {[ON_CLUSTER] = unit_mistaken},
        .of_state = true,
    },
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
