#include "column/geospatial.h"

#define DEFAULT_CRS "OGC:CRS84"

static const char *const algorithms[] = {"spherical", "vincenty", "thomas", "andoyer", "karney"};

/* A reference system is a word, or a text in which a doubled quote stands for one. */
static fm_status take_crs(const char **out, fm_arena *arena, const char **at, fm_error *err)
{
    char *crs;
    FM_TRY(FM_ARENA_NEW(crs, arena, strlen(*at) + 1, err));
    *out = crs;
    const char *next = *at;
    bool is_quoted = *next == '\'';
    for (next += is_quoted; *next && (is_quoted || !strchr(" ,)", *next)); *crs++ = *next++)
        if (is_quoted && *next == '\'' && *++next != '\'')
            break;
    *at = next;
    return FM_OK;
}

fm_status fm_geospatial_parse(fm_geospatial *out, fm_arena *arena, const char *text, fm_error *err)
{
    *out = (fm_geospatial){fm_text_starts_with(text, "GEOGRAPHY")};
    const char *at = text + strcspn(text, "(");
    at += strspn(at, "( ");
    if (*at)
        FM_TRY(take_crs(&out->crs, arena, &at, err));
    at += strspn(at, ", ");
    fm_bytes algorithm = {(const uint8_t *)at, strcspn(at, " )")};
    for (size_t i = 0; i < FM_COUNT_OF(algorithms); i++)
        if (!algorithm.size || fm_bytes_equal_folded(algorithm, algorithms[i])) {
            out->algorithm = out->is_geography ? (int32_t)i : 0; /* a geometry has no choice */
            return FM_OK;
        }
    return FM_FAIL(err, FM_UNSUPPORTED, "the edges of %s are not supported", text);
}

static const char *crs_of(const fm_geospatial *parameters)
{
    return parameters->crs && parameters->crs[0] ? parameters->crs : DEFAULT_CRS;
}

fm_status fm_geospatial_format(const char **out, fm_arena *arena, const fm_geospatial *parameters,
                               fm_error *err)
{
    if ((size_t)parameters->algorithm >= FM_COUNT_OF(algorithms)) {
        *out = "a geography with an unknown kind of edges";
        return FM_OK;
    }
    fm_buf text = {.ctx = arena->ctx};
    fm_buf_put_text(&text, parameters->is_geography ? "GEOGRAPHY('" : "GEOMETRY('");
    for (const char *at = crs_of(parameters); *at; at++)
        fm_buf_fill(&text, (uint8_t)*at, *at == '\'' ? 2 : 1);
    if (parameters->is_geography)
        fm_buf_printf(&text, "', %s)", algorithms[parameters->algorithm]);
    else
        fm_buf_put_text(&text, "')");
    fm_status status = fm_buf_status(&text, err);
    if (status == FM_OK)
        status = fm_arena_text(out, arena, fm_buf_view(&text), err);
    fm_buf_release(&text);
    return status;
}

fm_status fm_geospatial_check_same(fm_context *ctx, const fm_type *to, const fm_type *from,
                                   fm_error *err)
{
    fm_arena arena = {.ctx = ctx};
    fm_geospatial wanted;
    fm_geospatial given;
    fm_status status;
    FM_CHECK(fm_geospatial_parse(&wanted, &arena, to->text, err));
    FM_CHECK(fm_geospatial_parse(&given, &arena, from->text, err));
    if (wanted.is_geography != given.is_geography || wanted.algorithm != given.algorithm ||
        !fm_bytes_equal_folded(fm_bytes_of(crs_of(&wanted)), crs_of(&given)))
        status =
            FM_FAIL(err, FM_INVALID,
                    "%s cannot be converted to %s; transform the shapes, or give them as bytes",
                    fm_type_label_of(from).text, fm_type_label_of(to).text);
done:
    fm_arena_release(&arena);
    return status;
}
