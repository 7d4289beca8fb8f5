#include "base/time_zone.h"

#include <glib.h>

#include "base/text.h"

static void release(void *zone)
{
    g_time_zone_unref(zone);
}

TimeZone *time_zone_named(const char *name)
{
    static const char allowed[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/_+-";
    /* GLib would also open a path, and read "UTC+2" as POSIX does: as two hours west. */
    bool is_place = !name[strspn(name, allowed)] && strchr(name, '/') && g_ascii_isupper(*name);
    GTimeZone *zone = is_place || text_equal(name, "UTC") ? g_time_zone_new_identifier(name) : NULL;

    if (zone)
        arena_defer(release, zone);
    return (TimeZone *)zone;
}

Millis time_zone_offset(TimeZone *zone, Millis instant)
{
    GTimeZone *rules = (GTimeZone *)zone;

    return g_time_zone_get_offset(rules, g_time_zone_find_interval(rules, G_TIME_TYPE_UNIVERSAL, instant / SECOND)) *
           SECOND;
}
