#include "kube/bounded.h"

static void call_api(Outside *outside, HttpCall *call)
{
    const Bounded *self = (const Bounded *)outside;
    Millis left = self->deadline - clock_steady();

    call->timeout = MOST(left, 1);
    call->cancel = self->cancel;
    self->inner->call_api(self->inner, call);
}

Bounded bounded(Outside *inner, Millis timeout, const Latch *cancel)
{
    return (Bounded){{.call_api = call_api}, inner, clock_steady() + timeout, cancel};
}
