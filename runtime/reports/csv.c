#include "runtime/reports/fields.h"
#include "runtime/reports/report.h"

static void write_text_cell(FILE *out, const char *text)
{
    const bool needs_quotes = strpbrk(text, ",\";") != NULL;
    if (needs_quotes)
        fputc('"', out);
    /* A spreadsheet would run a cell that starts like a formula. */
    if (*text && strchr("=+-@", text[strspn(text, " ")]))
        fputc('\'', out);
    for (; *text; text++) {
        if (*text == '"')
            fputc('"', out);
        fputc(*text, out);
    }
    if (needs_quotes)
        fputc('"', out);
}

char *report_write_csv(FILE *out, const struct profile *profile)
{
    const struct function_fields header = fields_of(&(struct profile_function){0});
    fputs("name,module", out);
    for (size_t i = 0; i < FUNCTION_FIELDS; i++)
        fprintf(out, ",%s", header.all[i].name);
    fputc('\n', out);
    ARRAY_EACH (function, profile->called) {
        write_text_cell(out, (*function)->name);
        fputc(',', out);
        write_text_cell(out, (*function)->module->name);
        const struct function_fields fields = fields_of(*function);
        for (size_t i = 0; i < FUNCTION_FIELDS; i++) {
            fputc(',', out);
            fputs(field_text(&fields.all[i]).text, out);
        }
        fputc('\n', out);
    }
    return NULL;
}
