#include "patcher/writer/writer.h"

void writer_free(struct writer *writer)
{
    free(writer->bytes.items);
    free(writer->fixups.items);
    free(writer->rows.items);
}

void writer_fixup(struct writer *writer, uint32_t offset, enum fixup_kind kind)
{
    ARRAY_PUSH(writer->fixups, offset << FIXUP_KIND_BITS | kind);
}

void writer_stand_for(struct writer *writer, uint32_t origin, uint32_t depth)
{
    struct stub_row *last = writer->rows.count ? &writer->rows.items[writer->rows.count - 1] : NULL;
    if (last && origin == writer->origin && depth == writer->depth)
        return;
    const struct stub_row row = {writer_here(writer) << ROW_DEPTH_BITS | depth / 8, origin};
    /* A moved instruction keeps its row even if it has no copy: the rows tell what is moved. */
    if (last && last->offset_and_depth >> ROW_DEPTH_BITS == writer_here(writer) &&
        last->origin & ROW_IS_PROBE)
        *last = row;
    else
        ARRAY_PUSH(writer->rows, row);
    writer->origin = origin;
    writer->depth = depth;
}
