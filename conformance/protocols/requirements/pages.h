/* The pages of spec/, which embed.cmake turns into C. */
#ifndef REQUIREMENTS_PAGES_H
#define REQUIREMENTS_PAGES_H

struct spec_page {
    const char *name;
    const unsigned char *markdown;
};

/* Ends with a NULL name. */
extern const struct spec_page spec_pages[];

#endif
