"""A codec driven by the message specs in Kafka's client jar, so it shares nothing with ours."""

import io
import json
import re
import struct
import zipfile

NUMBERS = {"bool": ">?", "int8": ">b", "int16": ">h", "uint16": ">H", "int32": ">i", "int64": ">q",
           "float64": ">d"}
NO_UUID = bytes(16)


def load_specs(jar):
    """Each message's spec, by its name."""
    with zipfile.ZipFile(jar) as archive:
        texts = [archive.read(name).decode() for name in archive.namelist()
                 if re.fullmatch(r"common/message/\w+\.json", name)]
    specs = [json.loads(re.sub(r"(?m)^\s*//.*", "", text)) for text in texts]
    return {spec["name"]: spec for spec in specs}


def covers(versions, version):
    """Whether a range such as "3+", "0-2" or "none" holds the version."""
    if versions == "none":
        return False
    low, _, high = versions.rstrip("+").partition("-")
    return int(low) <= version and (versions.endswith("+") or version <= int(high or low))


def unsigned_varint(number):
    data = bytearray()
    while number >= 0x80:
        data.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes(data + bytes([number]))


def read_exactly(stream, size):
    data = stream.read(size)
    assert len(data) == size, "the message ends early"
    return data


def read_number(stream, layout):
    return struct.unpack(layout, read_exactly(stream, struct.calcsize(layout)))[0]


def read_unsigned_varint(stream):
    number = shift = 0
    while (byte := read_number(stream, ">B")) & 0x80:
        number |= (byte & 0x7F) << shift
        shift += 7
    return number | byte << shift


class Codec:
    """One version of one message. A struct is a dict under the spec's field names."""

    def __init__(self, spec, version):
        self.spec = spec
        self.version = version
        self.flexible = covers(spec["flexibleVersions"], version)
        self.structs = {common["name"]: common["fields"]
                        for common in spec.get("commonStructs", [])}

    def encode(self, message):
        """Fields that this version lacks are left out, so one dict serves all versions."""
        return self.encode_struct(self.spec["fields"], message)

    def decode(self, data):
        stream = io.BytesIO(data)
        message = self.decode_struct(self.spec["fields"], stream)
        assert not stream.read(), f"bytes follow the {self.spec['name']}"
        return message

    def split(self, fields):
        """This version's ordinary fields, and its tagged ones by their tags."""
        present = [field for field in fields if covers(field["versions"], self.version)]
        tagged = {field["tag"]: field for field in present
                  if covers(field.get("taggedVersions", "none"), self.version)}
        return [field for field in present if field not in tagged.values()], tagged

    def is_nullable(self, field):
        return covers(field.get("nullableVersions", "none"), self.version)

    def default(self, field):
        kind, text = field["type"], str(field.get("default", ""))
        if text == "null" and self.is_nullable(field):
            return None
        if kind in NUMBERS:
            return text.lower() == "true" if kind == "bool" else int(text or "0", 0)
        empty = {"string": "", "bytes": b"", "records": b"", "uuid": NO_UUID}
        return [] if kind.startswith("[]") else empty.get(kind, {})

    def encode_struct(self, fields, value):
        unknown = value.keys() - {field["name"] for field in fields}
        assert not unknown, f"{self.spec['name']} has no {unknown}"
        ordinary, tagged = self.split(fields)
        data = b"".join(self.encode_field(field, value.get(field["name"], self.default(field)))
                        for field in ordinary)
        if not self.flexible:
            return data
        given = {tag: field for tag, field in sorted(tagged.items()) if field["name"] in value}
        data += unsigned_varint(len(given))
        for tag, field in given.items():
            content = self.encode_field(field, value[field["name"]])
            data += unsigned_varint(tag) + unsigned_varint(len(content)) + content
        return data

    def encode_field(self, field, value):
        kind = field["type"]
        if kind in NUMBERS:
            return struct.pack(NUMBERS[kind], value)
        if kind == "uuid":
            return value
        if kind[0].isupper():
            return self.encode_struct(field.get("fields") or self.structs[kind], value)
        if value is None:
            return self.encode_length(kind, -1)
        if kind.startswith("[]"):
            element = {**field, "type": kind[2:]}
            return self.encode_length(kind, len(value)) + b"".join(
                self.encode_field(element, item) for item in value)
        content = value.encode() if kind == "string" else value
        return self.encode_length(kind, len(content)) + content

    def encode_length(self, kind, length):
        if self.flexible:
            return unsigned_varint(length + 1)
        return struct.pack(">h" if kind == "string" else ">i", length)

    def decode_struct(self, fields, stream):
        ordinary, tagged = self.split(fields)
        value = {field["name"]: self.decode_field(field, stream) for field in ordinary}
        for _ in range(read_unsigned_varint(stream) if self.flexible else 0):
            tag = read_unsigned_varint(stream)
            content = io.BytesIO(read_exactly(stream, read_unsigned_varint(stream)))
            if tag in tagged:
                value[tagged[tag]["name"]] = self.decode_field(tagged[tag], content)
        return value

    def decode_field(self, field, stream):
        kind = field["type"]
        if kind in NUMBERS:
            return read_number(stream, NUMBERS[kind])
        if kind == "uuid":
            return read_exactly(stream, len(NO_UUID))
        if kind[0].isupper():
            if self.is_nullable(field) and read_number(stream, ">b") < 0:
                return None
            return self.decode_struct(field.get("fields") or self.structs[kind], stream)
        length = self.decode_length(kind, stream)
        if length < 0:
            assert self.is_nullable(field), f"{field['name']} may not be null"
            return None
        if kind.startswith("[]"):
            element = {**field, "type": kind[2:], "nullableVersions": "none"}
            return [self.decode_field(element, stream) for _ in range(length)]
        content = read_exactly(stream, length)
        return content.decode() if kind == "string" else content

    def decode_length(self, kind, stream):
        if self.flexible:
            return read_unsigned_varint(stream) - 1
        return read_number(stream, ">h" if kind == "string" else ">i")
