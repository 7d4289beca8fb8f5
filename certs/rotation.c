#include "certs/rotation.h"

#include "certs/x509.h"

static bool in_date(const char *certificate, Millis now)
{
    Validity validity;
    return x509_validity(certificate, &validity) && validity.from <= now && now < validity.until;
}

/* Whether an API server that trusts its CA would accept it. */
static bool usable(const RotationView *view, Issued issued)
{
    Validity validity;
    return x509_check_pair(issued.pair, &validity, NULL) && in_date(issued.pair.certificate, view->now) &&
           in_date(issued.authority, view->now) && x509_signed_by(issued.pair.certificate, issued.authority) &&
           x509_covers(issued.pair.certificate, view->name);
}

static bool published(const RotationView *view, const char *authority)
{
    EACH (bundle, view->bundles)
        if (!texts_have(*bundle, authority))
            return false;
    return true;
}

static bool lists(const Stored *stored, const char *authority)
{
    return text_equal(stored->current.authority, authority) || text_equal(stored->next.authority, authority) ||
           texts_have(stored->retired, authority);
}

static void retire(Stored *stored, const char *authority, Millis now)
{
    if (lists(stored, authority) || !in_date(authority, now))
        return;
    if (stored->retired.count == RETIRED_LIMIT)
        REMOVE(stored->retired, stored->retired.items);
    PUSH(stored->retired, authority);
}

static void retire_all(Stored *stored, Texts authorities, Millis now)
{
    EACH (authority, authorities)
        retire(stored, *authority, now);
}

/* A step that stores these two, and keeps the retired CAs that are still in date. */
static RotationStep store(const RotationView *view, Issued current, Issued next, const char *reason)
{
    RotationStep step = {ROTATION_STORE, reason, .stored = {STORED_FORMAT, .current = current, .next = next}};
    retire_all(&step.stored, view->stored.retired, view->now);
    return step;
}

static RotationStep announce(const RotationView *view, Issued current, const char *reason)
{
    RotationStep step = store(view, current, (Issued){0}, reason);
    step.issue_next = true;
    return step;
}

/*
 * A replica that still has a good pair puts it back, so that no review fails, and starts a rotation, since whoever
 * deletes the Secret wants a new key. Other replicas may serve under any CA that is published, so those stay for now.
 */
static RotationStep heal(const RotationView *view)
{
    RotationStep step;
    if (usable(view, view->served) && published(view, view->served.authority)) {
        step = announce(view, view->served, "the Secret is gone or damaged: restoring it, and starting a rotation");
    } else if (usable(view, view->stored.next)) {
        step = store(view, view->stored.next, (Issued){0}, "the certificate is unusable: moving on to the next one");
    } else {
        step = store(view, (Issued){0}, (Issued){0}, "there is no usable certificate: making one");
        step.issue_current = true;
    }
    EACH (bundle, view->bundles)
        retire_all(&step.stored, *bundle, view->now);
    return step;
}

/* The instant at which 1/`parts` of the certificate's life is left. */
static Millis when_left(const char *certificate, int parts)
{
    Validity validity = {0};
    x509_validity(certificate, &validity);
    return validity.until - MOST(validity.until - validity.from - CERTIFICATE_BACKDATE, 0) / parts;
}

static RotationStep publish(const Stored *stored, const char *reason)
{
    RotationStep step = {ROTATION_PUBLISH, .reason = reason};
    PUSH(step.bundle, stored->current.authority);
    if (stored->next.authority)
        PUSH(step.bundle, stored->next.authority);
    EACH (authority, stored->retired)
        PUSH(step.bundle, *authority);
    return step;
}

static bool publishes_exactly(const RotationView *view, Texts wanted)
{
    EACH (authority, wanted)
        if (!published(view, *authority))
            return false;
    EACH (bundle, view->bundles)
        EACH (authority, *bundle)
            if (!texts_have(wanted, *authority))
                return false;
    return true;
}

static RotationStep wait_for(Millis wait, const char *reason)
{
    return (RotationStep){ROTATION_WAIT, reason, .wait = wait};
}

/* A later release runs the rotation. We cannot tell which CAs it needs, so we take none away. */
static RotationStep follow(const RotationView *view, Millis until)
{
    if (published(view, view->stored.current.authority))
        return wait_for(until - view->now, "a later release of tidegate keeps the Secret");
    Stored all = {.current = view->stored.current};
    EACH (bundle, view->bundles)
        retire_all(&all, *bundle, view->now);
    return publish(&all, "a caBundle lacks the CA");
}

/* The Secret is sound and the bundles match it. `left` is what remains of the wait for API servers. */
static RotationStep advance(const RotationView *view, Millis left)
{
    const Stored *stored = &view->stored;
    if (stored->next.authority) {
        if (left > 0)
            return wait_for(left, "API servers are learning the next CA");
        RotationStep step = store(view, stored->next, (Issued){0}, "API servers know the next CA: making it current");
        retire(&step.stored, stored->current.authority, view->now);
        return step;
    }
    Millis renewal_in = when_left(stored->current.pair.certificate, 3) - view->now;
    if (renewal_in <= 0)
        return announce(view, stored->current, "a third of the certificate's life is left: starting a rotation");
    if (!stored->retired.count)
        return wait_for(renewal_in, "the certificate is current");
    if (left + view->periods.overlap > 0)
        return wait_for(LEAST(renewal_in, left + view->periods.overlap), "a replica may still serve under an old CA");
    return (RotationStep){ROTATION_STORE, "dropping the old CA", .stored = {STORED_FORMAT, .current = stored->current}};
}

RotationStep rotation_plan(const RotationView *view)
{
    const Stored *stored = &view->stored;
    if (!usable(view, stored->current))
        return heal(view);

    Millis left = view->periods.propagation - view->unchanged_for;
    bool serving_well = usable(view, view->served) && published(view, view->served.authority);
    bool outdated = !text_equal(view->served.pair.certificate, stored->current.pair.certificate) ||
                    !text_equal(view->served.authority, stored->current.authority);
    if (outdated && published(view, stored->current.authority) && (!serving_well || left <= 0))
        return (RotationStep){ROTATION_SERVE, .reason = "serving the Secret's certificate"};

    /* A later release has had its turn to renew once a sixth is left, so it is gone: after a downgrade, say. */
    Millis takeover = when_left(stored->current.pair.certificate, 6);
    if (stored->format > STORED_FORMAT && view->now < takeover)
        return follow(view, outdated && left > 0 ? view->now + left : takeover);
    if (stored->format != STORED_FORMAT || (stored->next.authority && !usable(view, stored->next))) {
        RotationStep step = announce(view, stored->current, "part of the Secret is unusable: starting a rotation");
        retire(&step.stored, view->served.authority, view->now);
        return step;
    }
    if (serving_well && !lists(stored, view->served.authority)) {
        RotationStep step = store(view, stored->current, stored->next, "the Secret lacks the CA that is being served");
        retire(&step.stored, view->served.authority, view->now);
        return step;
    }

    RotationStep step = publish(stored, "a caBundle differs from the Secret");
    if (!publishes_exactly(view, step.bundle))
        return step;
    return outdated ? wait_for(left, "API servers are learning the current CA") : advance(view, left);
}

static Issued issue(const RotationView *view)
{
    Validity validity = {view->now - CERTIFICATE_BACKDATE, view->now + view->periods.lifetime};
    KeyPair authority = x509_make_authority(validity);
    Texts names = {0};
    PUSH(names, view->name);
    return (Issued){authority.certificate, x509_make_serving(authority, names, validity)};
}

Stored rotation_issue(const RotationView *view, const RotationStep *step)
{
    Stored stored = step->stored;
    if (step->issue_current)
        stored.current = issue(view);
    if (step->issue_next)
        stored.next = issue(view);
    return stored;
}
