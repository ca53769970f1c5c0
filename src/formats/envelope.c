#include "formats/envelope.h"

#include <string.h>

#include "core/error.h"
#include "core/memory.h"
#include "mixture/model/model.h"

/* The CRC of zlib and PNG. */
static uint32_t checksum(const unsigned char *bytes, size_t size)
{
    uint32_t table[256];
    for (uint32_t i = 0; i < 256; i++) {
        table[i] = i;
        for (int bit = 0; bit < 8; bit++)
            table[i] = table[i] >> 1 ^ (table[i] & 1 ? 0xedb88320u : 0);
    }
    uint32_t crc = ~0u;
    for (size_t i = 0; i < size; i++)
        crc = crc >> 8 ^ table[(crc ^ bytes[i]) & 0xff];
    return ~crc;
}

size_t bmx_envelope_size(size_t payload_size)
{
    return bmx_add(payload_size, sizeof(bmx_header) + sizeof(uint32_t));
}

void bmx_envelope_seal(const bmx_envelope *kind, bmx_form covariance, size_t k, size_t d,
                       void *bytes, size_t size)
{
    bmx_header header = {.version = kind->version,
                         .covariance = covariance,
                         .k = k,
                         .d = d,
                         .payload_size = size - bmx_envelope_size(0)};
    memcpy(header.magic, kind->magic, sizeof header.magic);
    memcpy(bytes, &header, sizeof header);
    const uint32_t crc = checksum(bytes, size - sizeof crc);
    memcpy((char *)bytes + size - sizeof crc, &crc, sizeof crc);
}

bmx_status bmx_envelope_header(const bmx_envelope *kind, const void *bytes, size_t size,
                               bmx_header *header)
{
    if (size == 0)
        return bmx_fail(BMX_ERR_FORMAT, "empty, so not %s", kind->name);
    if (memcmp(bytes, kind->magic, bmx_min(size, sizeof kind->magic)) != 0)
        return bmx_fail(BMX_ERR_FORMAT, "not %s", kind->name);
    if (size < sizeof *header)
        return bmx_fail(BMX_ERR_FORMAT, "cut short in its header, after %zu bytes", size);
    memcpy(header, bytes, sizeof *header);
    if (header->version == 0 || header->version > kind->version)
        return bmx_fail(BMX_ERR_FORMAT,
                        "format version %u, but this bellmix reads up to version %u: it is from a "
                        "newer bellmix, or corrupt",
                        header->version, kind->version);
    const bmx_status shape =
        kind->forms_since && header->version >= kind->forms_since
            ? bmx_check_shape(header->covariance, header->k, header->d)
            : bmx_check_layout((bmx_covariance)header->covariance, header->k, header->d);
    if (shape != BMX_OK)
        return bmx_fail(BMX_ERR_FORMAT, "corrupt header: %s", bmx_last_error());
    return BMX_OK;
}

bmx_status bmx_envelope_verify(const bmx_header *header, const void *bytes, size_t size)
{
    const size_t expected = bmx_envelope_size(header->payload_size);
    if (size < expected)
        return bmx_fail(BMX_ERR_FORMAT, "cut short: %zu bytes of %zu", size, expected);
    if (size > expected)
        return bmx_fail(BMX_ERR_FORMAT, "corrupt: it goes on past its %zu bytes", expected);
    uint32_t crc;
    memcpy(&crc, (const char *)bytes + size - sizeof crc, sizeof crc);
    if (crc != checksum(bytes, size - sizeof crc))
        return bmx_fail(BMX_ERR_FORMAT, "corrupt: its checksum does not match");
    return BMX_OK;
}

void bmx_put(char **cursor, const void *from, size_t size)
{
    memcpy(*cursor, from, size);
    *cursor += size;
}

void bmx_get(const char **cursor, void *to, size_t size)
{
    memcpy(to, *cursor, size);
    *cursor += size;
}
