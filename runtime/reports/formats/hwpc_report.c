#include "runtime/reports/formats/hwpc_report.h"

#include "config.h"
#include "runtime/support/names.h"

#include <string.h>
#include <time.h>
#include <unistd.h>

/* For an element's text or an attribute's value. */
static void write_text(FILE *out, const char *text)
{
    char *printable = name_printable(text);
    for (const char *at = printable; *at; at++) {
        if (strchr("<>&\"", *at)) {
            fprintf(out, "&#%d;", *at);
        } else if (strncmp(at, "\uffff", 3) == 0 || strncmp(at, "\ufffe", 3) == 0) {
            fputs("\ufffd", out); /* valid UTF-8, but not valid XML */
            at += 2;
        } else {
            fputc(*at, out);
        }
    }
    free(printable);
}

static void write_element(FILE *out, int depth, const char *name, const char *text)
{
    if (!text || !*text)
        return;
    fprintf(out, "%*s<%s>", 2 * depth, "", name);
    write_text(out, text);
    fprintf(out, "</%s>\n", name);
}

/* `tag` may have attributes. */
static void write_number(FILE *out, int depth, const char *tag, int decimals, double value)
{
    if (value > 0)
        fprintf(out, "%*s<%s>%.*f</%.*s>\n", 2 * depth, "", tag, decimals, value,
                (int)strcspn(tag, " "), tag);
}

void hwpc_write_attribute(FILE *out, const char *name, const char *value)
{
    if (!value)
        return;
    fprintf(out, " %s=\"", name);
    write_text(out, value);
    fputc('"', out);
}

static void write_caches(FILE *out, const struct processor *processor)
{
    const uint32_t count = processor->cache_count;
    if (!count || count > PROCESSOR_CACHE_LIMIT)
        return;
    fputs("        <cacheinfo>\n", out);
    write_number(out, 5, "levels", 0, processor->caches[count - 1].level);
    for (const struct processor_cache *cache = processor->caches; cache < processor->caches + count;
         cache++) {
        fputs("          <cache", out);
        hwpc_write_attribute(out, "type", cache->type);
        fprintf(out, " level=\"%u\">\n", cache->level);
        write_number(out, 6, "size units=\"KB\"", 0, cache->kilobytes);
        write_number(out, 6, "linesize units=\"B\"", 0, cache->line_bytes);
        write_number(out, 6, "associativity type=\"set\"", 0, cache->ways);
        fputs("          </cache>\n", out);
    }
    fputs("        </cacheinfo>\n", out);
}

static void write_machine(FILE *out, const struct hwpc_facts *facts)
{
    const struct processor *processor = facts->processor;
    fputs("    <machineinfo>\n", out);
    write_number(out, 3, "cpucount", 0, facts->machine->cpu_count);
    fputs("      <cpuinfo>\n", out);
    write_element(out, 4, "vendor", processor ? processor->vendor : NULL);
    write_element(out, 4, "brand", facts->machine->cpu);
    if (processor)
        fprintf(out,
                "        <cpuidinfo>family: %u, model: %u, stepping: %u</cpuidinfo>\n"
                "        <revision>%u</revision>\n",
                processor->family, processor->model, processor->stepping, processor->stepping);
    write_number(out, 4, "clockspeed units=\"MHz\"", 3, facts->clock_hz / 1e6);
    if (processor)
        write_caches(out, processor);
    fputs("      </cpuinfo>\n", out);
    write_number(out, 3, "memoryinfo units=\"MB\"", 2, facts->memory_bytes / (1 << 20));
    write_number(out, 3, "syspagesize units=\"KB\"", 0, (double)sysconf(_SC_PAGESIZE) / 1024);
    fputs("    </machineinfo>\n", out);
}

void hwpc_write_execution(FILE *out, const struct hwpc_facts *facts)
{
    const time_t started = facts->machine->started_at;
    char date[64] = "";
    struct tm fields;
    if (started && localtime_r(&started, &fields))
        strftime(date, sizeof date, "%a %b %e %H:%M:%S %Y", &fields);
    fputs("  <executioninfo>\n", out);
    write_element(out, 2, "date", date);
    write_element(out, 2, "hostname", facts->machine->host);
    write_number(out, 2, "pid", 0, facts->pid);
    write_element(out, 2, "username", facts->user);
    write_element(out, 2, "command", facts->command);
    write_number(out, 2, "wallclock units=\"seconds\"", 6, facts->wall_seconds);
    if (facts->user_seconds + facts->system_seconds > 0)
        fprintf(out,
                "    <cputime units=\"seconds\">\n      <usertime>%.6f</usertime>\n"
                "      <systemtime>%.6f</systemtime>\n    </cputime>\n",
                facts->user_seconds, facts->system_seconds);
    write_machine(out, facts);
    fputs("  </executioninfo>\n", out);
}

static void write_event(FILE *out, const struct counter_reading *reading)
{
    const bool is_preset = strncasecmp(reading->name, "PAPI_", strlen("PAPI_")) == 0;
    char *note = counter_reading_note(reading);
    fputs(reading->reason ? "    <hwpcmissingevent" : "    <hwpcevent", out);
    hwpc_write_attribute(out, "name", reading->name);
    hwpc_write_attribute(out, "type", is_preset ? "preset" : "native");
    if (reading->reason) {
        hwpc_write_attribute(out, "reason", note);
        fputs("/>\n", out);
    } else {
        hwpc_write_attribute(out, "derived", reading->source == COUNTER_SOURCE_TSC ? "yes" : "no");
        hwpc_write_attribute(out, "domain", counter_modes_name(reading->modes));
        hwpc_write_attribute(out, "source", counter_source_name(reading->source));
        hwpc_write_attribute(out, "units", *reading->unit ? reading->unit : NULL);
        hwpc_write_attribute(out, "note", note);
        fprintf(out, ">%.0f</hwpcevent>\n", reading->value);
    }
    free(note);
}

void hwpc_report_write(FILE *out, const struct hwpc_facts *facts, const reading_array *readings)
{
    uint32_t modes = 0;
    bool is_multiplexed = false;
    ARRAY_EACH (reading, *readings) {
        modes |= reading->modes;
        is_multiplexed |= reading->is_scaled;
    }
    fputs("<?xml version=\"1.0\" encoding=\"UTF-8\" ?>\n"
          "<hwpcreport version=\"1.0\" generator=\"libprobe " LIBPROBE_VERSION
          "\" mode=\"count\">\n",
          out);
    hwpc_write_execution(out, facts);
    fprintf(out, "  <hwpceventdata class=\"PAPI\" domain=\"%s\" multiplexed=\"%s\">\n",
            counter_modes_name(modes), is_multiplexed ? "yes" : "no");
    ARRAY_EACH (reading, *readings)
        write_event(out, reading);
    fputs("  </hwpceventdata>\n</hwpcreport>\n", out);
}
