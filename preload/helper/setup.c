#include "preload/helper/setup.h"

#include "preload/helper/counter_source.h"

#include <inttypes.h>
#include <string.h>

void setup_read(struct setup *setup, const struct run_folder *joined_run, const char *steered,
                string_array *problems)
{
    struct options *options = &setup->options;
    selector_source_read(&setup->source, options, joined_run, problems);
    setup->selectors = wishes_join(&setup->source.selectors);
    wishes_read(&setup->wishes, options, setup->selectors, steered, problems);
    ARRAY_EACH (point, setup->wishes.points) {
        options->settings.has_points = true;
        options->settings.has_keys |= (point->id & POINT_HAS_KEY) != 0;
    }
    options->settings.reports = options->reports;
    counter_source_read(options, joined_run, problems);
}

void setup_keep(const struct setup *setup, const struct run_folder *run)
{
    selector_source_keep(&setup->source, &setup->options, run);
    counter_source_keep(&setup->options, run);
}

char *setup_session(const struct setup *setup, const struct run_folder *run, int32_t pid,
                    int32_t first_pid, enum clock_source clock, struct session *session)
{
    *session = (struct session){.is_first = first_pid == pid,
                                .times_all = setup->options.timing == TIMING_ALL,
                                .is_paused = setup->options.starts_paused,
                                .settings = setup->options.settings};
    char *path = NULL;
    char *problem = run_folder_add_profile(run, pid, clock, &path, &session->inode);
    if (!problem && strlen(path) >= sizeof session->profile_path)
        problem = xstrdup("the run folder's path is too long");
    snprintf(session->profile_path, sizeof session->profile_path, "%s", path);
    char *address = run_folder_address(run);
    snprintf(session->join_setting, sizeof session->join_setting, JOIN_VARIABLE "=%" PRId32 ":%s",
             first_pid, address);
    free(address);
    free(path);
    return problem;
}

void setup_free(struct setup *setup)
{
    selector_source_free(&setup->source);
    wishes_free(&setup->wishes);
    free(setup->selectors);
}
