/* Runs the table over a change, and keeps only what that change is to blame for. */
#include <string.h>

#include "api/pod/config.h"
#include "base/json/tree.h"
#include "rules/facts/edits.h"

static Check *check_of(const Rule *rule, const Change *change)
{
    return (change->deletes ? rule->on_delete : rule->check)[change->subject];
}

typedef LIST(const Rule *) Rules;

/* The table is large and a change concerns part of it, so that part is picked once. By subject and deletion. */
static Rules concerned[SUBJECT_COUNT][2];

static void pick_rules(void)
{
    static Arena lasting = {.chunk_size = 4 * KIB};
    ARENA_USE(&lasting);

    EACH_RULE (rule) {
        for (Subject subject = 0; subject < SUBJECT_COUNT; subject++) {
            if (rule->check[subject])
                PUSH(concerned[subject][false], rule);
            if (rule->on_delete[subject])
                PUSH(concerned[subject][true], rule);
        }
    }
}

static Rules rules_for(const Change *change)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, pick_rules);
    return concerned[change->subject][change->deletes];
}

static Findings run(const Rule *rule, const Change *change)
{
    Report out = {.rule = rule};

    check_of(rule, change)(change, &out);
    return out.findings;
}

/* An item that moves within its list has the same fault as before, so positions do not count. */
static const char *fault_identity(const Finding *finding)
{
    char *identity = text_format("%s: %s", finding->field, finding->message), *out = identity;

    for (const char *at = identity; *at; at++) {
        *out++ = *at;
        if (*at == '[')
            at += strspn(at + 1, "0123456789");
    }
    *out = '\0';
    return identity;
}

/* Each stored fault excuses one finding: a second of its kind is new. */
static bool take_stored(Texts *stored, const Finding *finding)
{
    const char *identity = fault_identity(finding);

    EACH (candidate, *stored) {
        if (text_equal(*candidate, identity)) {
            REMOVE(*stored, candidate);
            return true;
        }
    }
    return false;
}

static bool spec_edited(const Change *change)
{
    Json was = object_spec(change->subject, change->before), now = object_spec(change->subject, change->after);

    return change->subject == ON_SET || MOST(was.size, now.size) > SPEC_TREE_LIMIT || !json_same(was, now);
}

static Findings without_stored(const Rule *rule, const Change *change, Findings found)
{
    Change as_stored = {change->subject, .after = change->before, .facts = change->facts};

    as_stored.facts.manifest = (Json){0};
    Findings before = run(rule, &as_stored);
    bool remind = rule->reminds && spec_edited(change);
    Findings kept = {0};
    Texts stored = {0};

    EACH (finding, before)
        PUSH(stored, fault_identity(finding));
    EACH (finding, found) {
        if (!take_stored(&stored, finding))
            PUSH(kept, *finding);
        else if (remind)
            PUSH(kept, *finding)->level = LEVEL_WARN;
    }
    return kept;
}

/* A field that could not be read counts as absent, and what other rules make of that is noise. */
static bool rests_on_unreadable_field(const Change *change, const Finding *finding)
{
    if (finding->rule->check[change->subject] == wrong_type)
        return false;
    return field_unreadable(finding->field, object_faults(change->subject, change->after)) ||
           (!finding->rule->of_state &&
            field_unreadable(finding->field, object_faults(change->subject, change->before)));
}

/* A fault that is already stored blocks no edit at any level, so the raising comes before those are set apart. */
static void weigh(const Rule *rule, Setting setting, const Change *change, Findings found, Findings *out)
{
    EACH (finding, found)
        finding->futile &= finding->level == LEVEL_DENY;
    if (setting == SET_DENY && rule->level == LEVEL_WARN)
        EACH (finding, found)
            finding->level = LEVEL_DENY;
    if (rule->of_state && change->before.any)
        found = without_stored(rule, change, found);
    EACH (finding, found) {
        finding->futile &= change->facts.reconciled && (change->subject == ON_CLUSTER || is_about_addon(change));
        if (setting == SET_WARN && finding->level == LEVEL_DENY) {
            finding->level = LEVEL_WARN;
            finding->fix = text_format("%s This rule is set to warn, and refuses nothing.", finding->fix);
        }
        if (!rests_on_unreadable_field(change, finding))
            PUSH(*out, *finding);
    }
}

static Findings apply_rules(const Change *change, bool to_stored)
{
    REMEMBER_CONFIGS();
    REMEMBER_EDITS(change);
    Rules rules = rules_for(change);
    bool has_levels = change->policy && (change->policy->warn_only || change->policy->levels.count > 0);
    Findings findings = {0};

    EACH (rule, rules) {
        Setting setting = has_levels ? policy_setting(change->policy, (*rule)->id) : SET_DEFAULT;

        if (setting == SET_OFF || (to_stored && !(*rule)->of_state && !(*rule)->audited))
            continue;
        Findings found = run(*rule, change);
        if (found.count > 0)
            weigh(*rule, setting, change, found, &findings);
    }
    allow_lift(change, findings);
    return findings;
}

Findings judge_stored(const Change *change)
{
    return apply_rules(change, true);
}

Verdict judge(const Change *change)
{
    Verdict verdict = {.allowed = true, .findings = apply_rules(change, false)};

    EACH (finding, verdict.findings)
        verdict.allowed = verdict.allowed && finding->level != LEVEL_DENY;
    for (size_t i = verdict.findings.count; !verdict.allowed && i-- > 0;)
        if (verdict.findings.items[i].rule->if_admitted && verdict.findings.items[i].level == LEVEL_WARN)
            REMOVE(verdict.findings, &verdict.findings.items[i]);
    if (!verdict.allowed)
        verdict.way_through = allow_instructions(change, verdict.findings);
    return verdict;
}
