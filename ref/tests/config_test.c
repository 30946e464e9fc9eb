#include "fixture.h"

#include <criterion/criterion.h>
#include <string.h>

static bool problem_names(const struct srd_config *config, const char *word)
{
    const char *problem = srd_config_problem(config);

    return problem && strstr(problem, word);
}

Test(config, what_follows_a_struct_of_version_1_is_not_read)
{
    const size_t old_size = offsetof(struct srd_config, extensions);
    struct srd_config config = fixture_config(1);

    memset((char *)&config + old_size, 0xFF, sizeof config - old_size);
    cr_expect_not_null(srd_config_problem(&config));
    config.api_version = 1;
    cr_expect_null(srd_config_problem(&config));
    config.api_version = 0;
    cr_expect(problem_names(&config, "api_version"));
    config.api_version = SRD_API_VERSION + 1;
    cr_expect(problem_names(&config, "api_version"));
}

Test(config, only_known_extensions_are_taken)
{
    struct srd_config config = fixture_config(1);

    cr_expect_eq(config.extensions, 0);
    for (unsigned bit = 0; bit < 32; bit++) {
        config.extensions = 1U << bit;
        cr_expect_eq(problem_names(&config, "extensions"),
                     config.extensions > SRD_EXTENSION_STATELESS);
    }
}

Test(config, each_controller_needs_its_own_parameters)
{
    struct srd_config config = fixture_config(1);

    config.controller = SRD_CC_NSCC;
    cr_expect(problem_names(&config, "link_rate"));
    config.link_rate = 1000000;
    cr_expect(problem_names(&config, "base_rtt"));
    config.base_rtt = SRD_SECOND;
    cr_expect_null(srd_config_problem(&config));
    config.controller = SRD_CC_FIXED;
    cr_expect(problem_names(&config, "fixed_window"));
    config.fixed_window = SRD_MAX_WINDOW;
    cr_expect_null(srd_config_problem(&config));
    config.fixed_window++;
    cr_expect(problem_names(&config, "fixed_window"));
    config.controller++;
    cr_expect(problem_names(&config, "controller is not"));
}
