#include "common/levels.h"

#include <criterion/criterion.h>

METRIC(heights, "test_height", "A height.", METRIC_GAUGE, .label = "of")

static bool shows(const char *text) {
    struct buffer out = {0};
    metrics_write(&out);
    bool found = strstr(buffer_string(&out), text) != NULL;
    buffer_free(&out);
    return found;
}

Test(levels, holders_share_a_series_until_the_last_lets_go) {
    struct level *first = level_hold(&heights, "a"), *second = level_hold(&heights, "a");
    level_set(first, 7);
    level_set(second, 0.5);
    level_release(second);
    cr_expect(shows("# TYPE test_height gauge\ntest_height{of=\"a\"} 0.5\n"));
    level_release(first);
    cr_expect_not(shows("test_height{"));
}
